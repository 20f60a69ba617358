#include "report/findings/evidence/rule_context.h"

namespace torchprof {

void RuleContext::extrapolate(Nanos cost, Finding& finding) const {
  finding.recoverable = cost;
  if (typical_steps == 0) return;
  finding.recoverable_per_step = cost / typical_steps;
  finding.recoverable = cost / typical_steps * std::max(rank.loop->kinds.front().steps, typical_steps);
}

}  // namespace torchprof
