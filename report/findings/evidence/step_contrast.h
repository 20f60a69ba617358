// What differed between a slow step and a usual one.
#pragma once

#include "report/findings/evidence/rule_context.h"

namespace torchprof {

// Whether both were recorded and made the same calls, and no one call or pause has much of the extra time.
// That is how a busy machine looks.
bool is_evenly_slower(const RuleContext& context, const Step& slow, const Step& usual);

// Adds the evidence, the fix and, where the slow step was recorded, a line and a location.
void contrast_steps(const RuleContext& context, const Step& slow, const Step& usual, Finding& finding);

}  // namespace torchprof
