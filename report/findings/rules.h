// Each rule detects one kind of problem and has its own file. findings.cpp gives each rule its id.
#pragma once

#include "report/findings/evidence/rule_context.h"

namespace torchprof {

using Findings = std::vector<Finding>;

// The fixes of these findings make kernels faster, and leave the time between kernels as it is.
constexpr auto kKernelFixes = std::to_array<std::string_view>(
    {"tensor-cores-unused", "full-precision", "misaligned-shape", "unfused-attention", "layout-conversion"});

inline std::string readable_size(int64_t bytes) { return readable_bytes(static_cast<double>(bytes)); }

// These rules examine one rank. The caller sets the rank of their findings.
Findings find_input_bound(const RuleContext& context);
Findings find_launch_bound(const RuleContext& context);
Findings find_sync_in_loop(const RuleContext& context);
Findings find_copy_in_loop(const RuleContext& context);
Findings find_pageable_copy(const RuleContext& context);
Findings find_tensor_cores_unused(const RuleContext& context);
Findings find_full_precision(const RuleContext& context);
Findings find_misaligned_shape(const RuleContext& context);
Findings find_unfused_attention(const RuleContext& context);
Findings find_layout_conversion(const RuleContext& context);
Findings find_unfused_optimizer(const RuleContext& context);
Findings find_unfused_elementwise(const RuleContext& context);
Findings find_allocator_churn(const RuleContext& context);
Findings find_changing_shapes(const RuleContext& context);
Findings find_no_kv_cache(const RuleContext& context);
Findings find_buffer_broadcast(const RuleContext& context);
Findings find_throttled(const RuleContext& context);
Findings find_recompilation(const RuleContext& context);
Findings find_slow_step(const RuleContext& context);
Findings find_host_bound(const RuleContext& context);
Findings find_garbage_collection(const RuleContext& context);
Findings find_gil_contention(const RuleContext& context);
Findings find_cpu_starved(const RuleContext& context);
Findings find_slowing_down(const RuleContext& context);
Findings find_slow_start(const RuleContext& context);
Findings find_validation_heavy(const RuleContext& context);
Findings find_debug_mode(const RuleContext& context);
Findings find_memory_growth(const RuleContext& context);
Findings find_memory_near_limit(const RuleContext& context);
Findings find_unfinished(const RuleContext& context);

// This rule runs after the rank's other rules.
Findings find_gpu_idle(const RuleContext& context, const Findings& others);

// These rules run after the ranks have been compared.
Findings find_straggler(const Summary& summary);
Findings find_late_pauses(const Summary& summary);
Findings find_exposed_communication(const Summary& summary);

}  // namespace torchprof
