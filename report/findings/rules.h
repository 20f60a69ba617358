// The rules that look at one rank, each in a file of its own, and what they are given.
#pragma once

#include "report/findings/evidence/rule_context.h"

namespace torchprof {

// Each gives its findings, with no need to set their id or rank.
using Findings = std::vector<Finding>;
Findings find_input_bound(const RuleContext& context);
Findings find_launch_bound(const RuleContext& context);
Findings find_sync_in_loop(const RuleContext& context);
Findings find_copy_in_loop(const RuleContext& context);
Findings find_pageable_copy(const RuleContext& context);
Findings find_tensor_cores_unused(const RuleContext& context);
Findings find_recompilation(const RuleContext& context);
Findings find_slow_step(const RuleContext& context);
Findings find_memory_growth(const RuleContext& context);
Findings find_memory_near_limit(const RuleContext& context);
Findings find_unfinished(const RuleContext& context);

}  // namespace torchprof
