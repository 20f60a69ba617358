// What the rules about GPU work share. They examine the calls of the replayed steps, so their figures and
// their predictions rest on the same work.
#pragma once

#include "report/findings/evidence/rule_context.h"

namespace torchprof {

// Indices into Replay::calls(), in order.
using CallIndices = std::vector<size_t>;

CallIndices calls_that(const RuleContext& context, const std::function<bool(const DeviceCall&)>& is_wanted);
Nanos time_per_step(const RuleContext& context, const CallIndices& calls);
int64_t count_per_step(const RuleContext& context, size_t count);

// Null for a call that no operator made.
const Span* operator_of(const Profile& profile, const DeviceCall& call);
// The tensors among the inputs of that operator.
std::vector<const TensorShape*> tensors_of(const Profile& profile, const DeviceCall& call);
bool is_backward(const DeviceCall& call);
// The time of the operators that the program called to launch these calls. An operator that also launches
// other work counts only with the nested operators that made these calls.
IntervalSet host_time_of(const Replay& replay, const CallIndices& calls);

// Tracing slows the launch of a CUDA graph, even between windows. So this share of a step may be the
// profiler's, although the mean step has it.
double share_in_graph_launches(const RuleContext& context);

// Points the finding at the line with the most time in `calls`, which must not be empty. Returns that line's
// longest call, from the forward pass if possible.
const DeviceCall& point_at_line(const RuleContext& context, const CallIndices& calls, Finding& finding);
// Moves the finding to the line that calls the whole model, if the call was made inside one.
void point_at_model(const RuleContext& context, const DeviceCall& call, Finding& finding);

}  // namespace torchprof
