#include "report/replay/scenario.h"

#include <algorithm>

#include "report/io/readable.h"

namespace torchprof {
namespace {

// Gives the share of each host task that lies in a set. The tasks must be asked for in order.
class ShareWithin {
 public:
  explicit ShareWithin(const IntervalSet& time) : next_(time.begin()), end_(time.end()) {}

  double operator()(const Task& task) {
    const Interval& own = task.recorded;
    while (next_ != end_ && next_->end <= own.start) ++next_;
    if (own.length() <= Nanos()) return next_ != end_ && next_->contains(own.start) ? 1 : 0;
    Nanos shared{};
    for (auto each = next_; each != end_ && each->start < own.end; ++each)
      shared += std::min(each->end, own.end) - std::max(each->start, own.start);
    return shared > Nanos() ? share_of(shared, own.length()) : 0;
  }

 private:
  IntervalSet::const_iterator next_;
  IntervalSet::const_iterator end_;
};

}  // namespace

Scenario::Scenario(const Replay& replay, Outlook outlook)
    : replay_(replay), outlook_(outlook), timing_(replay.timing()) {}

std::span<EditedCall> Scenario::calls() {
  if (calls_.empty()) {
    calls_ = transformed(replay_.calls(), [](const DeviceCall* call) {
      return EditedCall{call, call->time, call->precision, call->bytes};
    });
  }
  return calls_;
}

void Scenario::scale_host(const IntervalSet& time, double factor) {
  ShareWithin share_within(time);
  const std::vector<Task>& tasks = replay_.graph().tasks;
  for (size_t i = 0; i < tasks.size(); ++i) {
    const double share = tasks[i].on_host() ? share_within(tasks[i]) : 0;
    if (share == 0 || (tasks[i].kind == TaskKind::kAllocation && factor < 1)) continue;
    TaskTiming& own = timing_.tasks[i];
    own.length = scaled(own.length, 1 + share * (factor - 1));
    own.removed |= share == 1 && factor == 0;
  }
}

void Scenario::drop_waits(const IntervalSet& time) {
  const std::vector<Task>& tasks = replay_.graph().tasks;
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (tasks[i].kind == TaskKind::kWait && begins_in(time, *replay_.source_of(i).call->call))
      timing_.tasks[i] = {.waits = false};
  }
}

void Scenario::remove_calls(const IntervalSet& time) {
  scale_host(time, 0);
  drop_waits(time);
  for (EditedCall& call : calls()) {
    if (call.recorded->kind != WorkKind::kCommunication &&
        begins_in(time, {call.recorded->first().launched()}))
      call.time = {};
  }
}

Nanos Scenario::take(Nanos per_step, const std::function<double(const Task&)>& share_of_task) {
  if (per_step <= Nanos()) return {};
  const std::vector<Task>& tasks = replay_.graph().tasks;
  std::vector<std::pair<size_t, Nanos>> offers;
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (const double share = tasks[i].on_host() ? share_of_task(tasks[i]) : 0; share > 0)
      offers.emplace_back(i, scaled(timing_.tasks[i].length, share));
  }
  const Nanos offered =
      scaled(replay_.per_step(sum_of(offers, &std::pair<size_t, Nanos>::second)), timing_.scale);
  const Nanos taken = std::min(per_step, offered);
  for (const auto& [task, time] : offers)
    timing_.tasks[task].length -= scaled(time, share_of(taken, offered));
  return per_step - taken;
}

Nanos Scenario::take_unseen(Nanos per_step) {
  const Nanos stalled = std::clamp(timing_.stall, Nanos(), per_step);
  timing_.stall -= stalled;
  return take(per_step - stalled,
              [](const Task& task) { return task.kind == TaskKind::kOutsideOperators ? 1 : 0; });
}

void Scenario::remove_host_time(Nanos per_step, const IntervalSet& seen) {
  take_unseen(take(per_step, ShareWithin(seen)));
}

void Scenario::remove_wait_for_cores(Nanos per_step) {
  timing_.data_period = {};
  take_unseen(take(per_step, [](const Task& /*task*/) { return 1; }));
}

void Scenario::add_host_time(Nanos per_step, const IntervalSet& seen) {
  const auto host_time = [&] {
    return scaled(replay_.per_step(sum_of(timing_.tasks, &TaskTiming::length)), timing_.scale);
  };
  const Nanos before = host_time();
  scale_host(seen,
             1 + share_of(per_step, replay_.per_step(total_length(intersect(seen, replay_.steps().time)))));
  timing_.stall += per_step - (host_time() - before);
}

void Scenario::remove_data_wait(Nanos per_step, const IntervalSet& seen) {
  timing_.data_period = {};
  take_unseen(take(take(per_step, ShareWithin(seen)),
                   [](const Task& task) { return task.kind == TaskKind::kFetch ? 1 : 0; }));
}

Timing Scenario::finish() {
  for (const EditedCall& call : calls_) {
    if (call.time == call.recorded->time) continue;
    for (const PlacedEvent* work : call.recorded->work) {
      const std::optional<uint32_t> task = replay_.task_of(*work);
      if (!task) continue;
      TaskTiming& own = timing_.tasks[*task];
      own.length = scaled(own.length, share_of(call.time, call.recorded->time));
      own.removed |= call.time == Nanos();
    }
  }
  return std::move(timing_);
}

}  // namespace torchprof
