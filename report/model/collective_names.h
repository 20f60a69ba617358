// Tells from a kernel's or an operator's name which collective it runs. Only whole words of a function's own
// name and namespaces count, so a template argument cannot turn a compute kernel into a collective.
#pragma once

#include <optional>
#include <string_view>

namespace torchprof {

// "all_reduce", "dispatch" and so on. The text is empty for communication that has no usual name, and for
// NCCL, whose kernel names do not reliably tell the collective. There is no value if nothing is exchanged.
using CollectiveName = std::optional<std::string_view>;

CollectiveName collective_of_kernel(std::string_view name);

// An operator that also computes, such as "fused_all_gather_matmul", is not a collective.
CollectiveName collective_of_operator(std::string_view name);

// Whether a kernel is known to compute or copy on its own device, even if a collective's operator starts it.
bool is_local_kernel(std::string_view name);

// The prefixes of the ranges that PyTorch's process groups open around a collective.
constexpr std::string_view kGloo = "gloo:";
constexpr std::string_view kNccl = "nccl:";

// Whether an operator or range starts a collective or waits for one.
bool is_communication_span(std::string_view name);

}  // namespace torchprof
