// Shortens and classifies GPU kernel names.
#pragma once

#include <string>
#include <string_view>

namespace torchprof {

// Strips the return type, namespaces, template arguments and parameters. A generic kernel keeps its functor:
// "vectorized_elementwise_kernel<MulFunctor>".
std::string short_kernel_name(std::string_view name);

bool is_communication_kernel(std::string_view name);

}  // namespace torchprof
