// The rules, each in a file of its own. findings.cpp has the tables that give each rule its id.
#pragma once

#include "report/findings/evidence/rule_context.h"

namespace torchprof {

using Findings = std::vector<Finding>;

// These rules look at one rank, and need not set the rank of their findings.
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

// These rules run after the ranks have been compared.
Findings find_straggler(const Summary& summary);
Findings find_exposed_communication(const Summary& summary);

}  // namespace torchprof
