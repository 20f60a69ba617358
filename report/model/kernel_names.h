// What a kernel's name says about it.
#pragma once

#include <string>
#include <string_view>

namespace torchprof {

// Without return type, namespaces, template arguments and parameters. A kernel that only applies a functor
// keeps that: "vectorized_elementwise_kernel<MulFunctor>".
std::string short_kernel_name(std::string_view name);

bool is_communication_kernel(std::string_view name);

}  // namespace torchprof
