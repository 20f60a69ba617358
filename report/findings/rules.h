// Each rule detects one kind of problem and has its own file. findings.cpp gives each rule its id.
#pragma once

#include "report/findings/evidence/rule_context.h"

namespace torchprof {

using Findings = std::vector<Finding>;

// The fixes of these findings make kernels faster, and leave the time between kernels as it is.
constexpr auto kKernelFixes = std::to_array<std::string_view>(
    {"tensor-cores-unused", "full-precision", "misaligned-shape", "unfused-attention", "layout-conversion"});

inline std::string readable_size(int64_t bytes) { return readable_bytes(static_cast<double>(bytes)); }

// Declares rules::NAME::find(). Each rule has a namespace, because the rules are compiled together and give
// their thresholds the same names.
#define TORCHPROF_RULE(name, ...) \
  namespace rules::name {         \
  Findings find(__VA_ARGS__);     \
  }

// These rules examine one rank. The caller sets the rank of their findings.
TORCHPROF_RULE(input_bound, const RuleContext& context)
TORCHPROF_RULE(launch_bound, const RuleContext& context)
TORCHPROF_RULE(sync_in_loop, const RuleContext& context)
TORCHPROF_RULE(copy_in_loop, const RuleContext& context)
TORCHPROF_RULE(pageable_copy, const RuleContext& context)
TORCHPROF_RULE(tensor_cores_unused, const RuleContext& context)
TORCHPROF_RULE(full_precision, const RuleContext& context)
TORCHPROF_RULE(misaligned_shape, const RuleContext& context)
TORCHPROF_RULE(unfused_attention, const RuleContext& context)
TORCHPROF_RULE(layout_conversion, const RuleContext& context)
TORCHPROF_RULE(unfused_optimizer, const RuleContext& context)
TORCHPROF_RULE(unfused_elementwise, const RuleContext& context)
TORCHPROF_RULE(allocator_churn, const RuleContext& context)
TORCHPROF_RULE(changing_shapes, const RuleContext& context)
TORCHPROF_RULE(no_kv_cache, const RuleContext& context)
TORCHPROF_RULE(buffer_broadcast, const RuleContext& context)
TORCHPROF_RULE(throttled, const RuleContext& context)
TORCHPROF_RULE(recompilation, const RuleContext& context)
TORCHPROF_RULE(slow_step, const RuleContext& context)
TORCHPROF_RULE(slow_request, const RuleContext& context)
TORCHPROF_RULE(host_bound, const RuleContext& context)
TORCHPROF_RULE(garbage_collection, const RuleContext& context)
TORCHPROF_RULE(gil_contention, const RuleContext& context)
TORCHPROF_RULE(cpu_starved, const RuleContext& context)
TORCHPROF_RULE(slowing_down, const RuleContext& context)
TORCHPROF_RULE(slow_start, const RuleContext& context)
TORCHPROF_RULE(validation_heavy, const RuleContext& context)
TORCHPROF_RULE(debug_mode, const RuleContext& context)
TORCHPROF_RULE(memory_growth, const RuleContext& context)
TORCHPROF_RULE(memory_near_limit, const RuleContext& context)
TORCHPROF_RULE(unfinished, const RuleContext& context)

// This rule runs after the rank's other rules.
TORCHPROF_RULE(gpu_idle, const RuleContext& context, const Findings& others)

// These rules run after the ranks have been compared.
TORCHPROF_RULE(hang, const Summary& summary)
TORCHPROF_RULE(straggler, const Summary& summary)
TORCHPROF_RULE(late_pauses, const Summary& summary)
TORCHPROF_RULE(exposed_communication, const Summary& summary)

#undef TORCHPROF_RULE

}  // namespace torchprof
