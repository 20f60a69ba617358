#include "report/findings/evidence/device_evidence.h"

#include <algorithm>

namespace torchprof {
namespace {

// A range's stack is where it was opened, which need not be the line that launched the work.
StackIndex stack_of_call(const Profile& profile, const DeviceCall& call) {
  return call.maker && operator_of(profile, call) != nullptr ? call.maker->origin().stack : StackIndex::kNone;
}

}  // namespace

CallIndices calls_that(const RuleContext& context, const std::function<bool(const DeviceCall&)>& is_wanted) {
  CallIndices found;
  for (size_t i = 0; i < context.replay.calls().size(); ++i) {
    if (is_wanted(*context.replay.calls()[i])) found.push_back(i);
  }
  return found;
}

Nanos time_per_step(const RuleContext& context, const CallIndices& calls) {
  return context.replay.per_step(sum_of(calls, [&](size_t i) { return context.replay.calls()[i]->time; }));
}

int64_t count_per_step(const RuleContext& context, size_t count) {
  return std::llround(static_cast<double>(count) / context.replay.graph().steps);
}

const Span* operator_of(const Profile& profile, const DeviceCall& call) {
  return call.maker && profile.names[call.maker->span().name].kind == SpanKind::kOperator
             ? &call.maker->span()
             : nullptr;
}

std::vector<const TensorShape*> tensors_of(const Profile& profile, const DeviceCall& call) {
  std::vector<const TensorShape*> tensors;
  const Span* span = operator_of(profile, call);
  for (const Input& input : profile.inputs[span != nullptr ? span->inputs : InputsIndex::kNone]) {
    for (const TensorShape& tensor : input.tensors) {
      if (!tensor.sizes.empty()) tensors.push_back(&tensor);
    }
  }
  return tensors;
}

bool is_backward(const DeviceCall& call) { return call.maker && call.maker->origin().backward; }

IntervalSet host_time_of(const Replay& replay, const CallIndices& calls) {
  const ProcessAttribution& source = replay.source();
  const auto outermost_of = [&](size_t i) {
    const std::optional<SpanPlace> launcher =
        i < replay.calls().size() ? replay.calls()[i]->first().launcher() : std::nullopt;
    return launcher ? std::optional(source.outermost_call(*launcher)) : std::nullopt;
  };
  std::vector<Interval> time;
  for (const size_t i : calls) {
    const PlacedEvent& work = replay.calls()[i]->first();
    const std::optional<SpanPlace> outermost = outermost_of(i);
    if (work.event->graph != 0) continue;
    if (!outermost || !source.origin(*outermost).outermost) {
      time.push_back(*work.launch->call);
      continue;
    }
    bool launches_more = false;
    for (const size_t direction : {SIZE_MAX, size_t{1}}) {
      for (size_t other = i + direction; !launches_more && outermost_of(other) == outermost;
           other += direction)
        launches_more = !std::ranges::binary_search(calls, other);
    }
    time.push_back(source.process().span(launches_more ? work.launcher().value_or(*outermost) : *outermost));
  }
  return unite(std::move(time));
}

double share_in_graph_launches(const RuleContext& context) {
  const Replay& replay = context.replay;
  Nanos total{};
  for (size_t i = 0; i < replay.graph().tasks.size(); ++i) {
    if (replay.graph().tasks[i].kind == TaskKind::kLaunch &&
        replay.source_of(i).call->call->effect == CallEffect::kGraphLaunch)
      total += replay.graph().tasks[i].recorded.length();
  }
  return share_of(replay.per_step(total), context.one_step());
}

const DeviceCall& point_at_line(const RuleContext& context, const CallIndices& calls, Finding& finding) {
  const Profile& profile = context.profile;
  const auto call_at = [&](size_t i) -> const DeviceCall& { return *context.replay.calls()[i]; };
  const auto frame_at = [&](size_t i) {
    return profile.stacks.users_frame(stack_of_call(profile, call_at(i)));
  };
  std::map<FrameIndex, Nanos> by_line;
  for (const size_t i : calls) by_line[frame_at(i)] += call_at(i).time;
  if (by_line.size() > 1) by_line.erase(FrameIndex::kNone);
  const FrameIndex frame = largest_entry(by_line).first;
  const DeviceCall& call = call_at(std::ranges::max(calls, {}, [&](size_t i) {
    return std::tuple(frame_at(i) == frame, !is_backward(call_at(i)),
                      context.shown.contains(call_at(i).first().launched()), call_at(i).time);
  }));
  const PlacedCall& launch = *call.first().launch;
  finding.line = profile.stacks.find(frame);
  finding.location = {profile.main().pid, launch.call->tid,
                      launch.owner ? Interval(profile.main().span(*launch.owner)) : Interval(*launch.call)};
  return call;
}

void point_at_model(const RuleContext& context, const DeviceCall& call, Finding& finding) {
  const Stacks& stacks = context.profile.stacks;
  for (StackIndex stack = stack_of_call(context.profile, call); stack != StackIndex::kNone;
       stack = stacks[stack].caller) {
    if (stacks[stack].module == ModuleIndex::kNone) continue;
    if (const std::optional<Frame> caller = stacks.find(stacks.own_frame(stacks[stack].caller)))
      finding.line = caller;
  }
}

}  // namespace torchprof
