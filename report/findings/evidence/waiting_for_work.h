// Tells a server or a notebook that has nothing to do from a job that is stuck.
#pragma once

#include "report/findings/evidence/rule_context.h"

namespace torchprof {

// How much of `time` the main process spent waiting to be given work: its main thread listened for a request,
// and no other thread was busy in the user's code or a model.
Nanos time_waiting_for_work(const RuleContext& context, const Interval& time);

}  // namespace torchprof
