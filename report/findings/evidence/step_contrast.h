// Explains what differed between a slow step and a usual step.
#pragma once

#include "report/findings/evidence/rule_context.h"

namespace torchprof {

// Whether both steps were recorded and made the same calls, with no single call or pause taking half of the
// extra time. That pattern indicates a busy machine.
bool is_evenly_slower(const RuleContext& context, const Step& slow, const Step& usual);

// Adds the evidence, the fix and, where the slow step was recorded, a line and a location.
void contrast_steps(const RuleContext& context, const Step& slow, const Step& usual, Finding& finding);

}  // namespace torchprof
