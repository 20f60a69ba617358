// Shortens GPU kernel names.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace torchprof {

// Strips the return type, namespaces, template arguments and parameters. A generic kernel keeps its functor:
// "vectorized_elementwise_kernel<MulFunctor>".
std::string short_kernel_name(std::string_view name);

// Strips the return type, template arguments and parameters: "at::native::reduce_kernel".
std::string qualified_kernel_name(std::string_view name);

// Whether torch.compile generated the kernel.
inline bool is_compiled_kernel(std::string_view name) {
  return (name.starts_with("cpp_") || name.starts_with("triton_")) &&
         name.find("_fused") != std::string_view::npos;
}

bool contains_any(std::string_view name, const auto& parts) {
  return std::ranges::any_of(parts, [&](auto part) { return name.find(part) != std::string_view::npos; });
}

}  // namespace torchprof
