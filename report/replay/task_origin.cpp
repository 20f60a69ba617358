#include "report/replay/task_origin.h"

#include <algorithm>

namespace torchprof {
namespace {

constexpr std::chrono::milliseconds kMaxPreparation(1);

void set_lines(const Stacks& stacks, StackIndex stack, TaskOrigin& origin) {
  if (stacks.users_frame(stack) == FrameIndex::kNone) return;
  origin.users_line = &stacks[stacks.users_frame(stack)];
  origin.own_line = &stacks[stacks.own_frame(stack)];
}

void set_sampled_lines(const RunPhases& phases, Nanos time, TaskOrigin& origin) {
  if (phases.thread() == nullptr) return;
  // Background samples are out of order, so the search may miss. It never finds a wrong sample.
  const std::vector<Sample>& samples = phases.thread()->samples;
  const auto after =
      std::ranges::partition_point(samples, [&](const Sample& sample) { return sample.start <= time; });
  if (after != samples.begin() && after[-1].is_exact() && after[-1].contains(time))
    set_lines(phases.stacks(), after[-1].stack, origin);
}

}  // namespace

TaskOrigin origin_of_task(const Replay& replay, size_t task) {
  const Profile& profile = replay.profile();
  const ProcessAttribution& process = replay.source();
  const TaskSource& source = replay.source_of(task);
  const Interval& recorded = replay.graph().tasks[task].recorded;
  std::optional<Maker> maker;
  TaskOrigin origin;
  if (source.work != nullptr) {
    origin.name = source.work->event->name;
    maker = process.maker_of(*source.work);
  } else if (source.place) {
    maker = {&process, *source.place};
    origin.name = maker->span().name;
  }
  if (source.work == nullptr && source.call != nullptr) origin.name = source.call->call->name;
  if (maker && profile.names[maker->span().name].kind == SpanKind::kOperator) {
    origin.operator_name = maker->span().name;
  } else if (source.call != nullptr) {
    maker.reset();  // a range's line is where it was opened
  }
  if (!maker && source.work == nullptr) {
    const bool is_short = recorded.length() <= kMaxPreparation && source.call == nullptr;
    const std::optional<SpanPlace> next =
        task + 1 < replay.graph().tasks.size() ? replay.source_of(task + 1).place : std::nullopt;
    if (!is_short)
      set_sampled_lines(replay.phases(),
                        source.call != nullptr ? source.call->call->middle() : recorded.middle(), origin);
    if (is_short && next) maker = {&process, *next};
  }
  if (maker) {
    set_lines(profile.stacks, maker->origin().stack, origin);
    origin.module = maker->origin().module;
  }
  return origin;
}

}  // namespace torchprof
