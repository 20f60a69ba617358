// A rank's step while edits are being applied to it. Each edit sees what the earlier ones left, so fixes
// compose.
#pragma once

#include "report/replay/replay.h"

namespace torchprof {

// An operator's call on the GPU, as the edits so far have changed it.
struct EditedCall {
  const DeviceCall* recorded = nullptr;
  Nanos time{};  // 0 once the call has been fused away
  Precision precision{};
  double bytes = 0;
  bool is_padded = false;
  bool is_fused = false;
};

class Scenario {
 public:
  Scenario(const Replay& replay, Outlook outlook);

  [[nodiscard]] const Replay& replay() const { return replay_; }
  [[nodiscard]] double pick(double worst, double likely, double best) const {
    return outlook_ == Outlook::kLikely ? likely : outlook_ == Outlook::kWorst ? worst : best;
  }
  Timing& timing() { return timing_; }
  // In the order of Replay::calls().
  std::span<EditedCall> calls();

  // Times are those of the recording. A faster operator needs as much memory, so its allocations stay.
  void scale_host(const IntervalSet& time, double factor);
  void scale_tasks(const auto& is_wanted, double factor) {
    for (size_t i = 0; i < timing_.tasks.size(); ++i) {
      if (is_wanted(replay_.graph().tasks[i], replay_.source_of(i)))
        timing_.tasks[i].length = scaled(timing_.tasks[i].length, factor);
    }
  }
  // The calls that begin in `time` no longer wait for the GPU.
  void drop_waits(const IntervalSet& time);
  // Removes what the host did in `time`, with its waits and the work that it launched. Collectives stay,
  // because they also wait for other ranks.
  void remove_calls(const IntervalSet& time);
  // Takes time that was measured over all steps off the host. It comes first from `seen`, the times at which
  // the recorded steps show it, and then from the stalls that they do not show.
  void remove_host_time(Nanos per_step, const IntervalSet& seen);
  // Adds the time where it was `seen`, or else as a stall.
  void add_host_time(Nanos per_step, const IntervalSet& seen);
  // Like remove_host_time(), for time in fetches. The workers then no longer limit the step.
  void remove_data_wait(Nanos per_step, const IntervalSet& seen);

  // The same for a wait that slows everything on the host alike, and the workers too.
  void remove_wait_for_cores(Nanos per_step);

  Timing finish();

 private:
  // Takes what it can of `per_step` from the share of each host task that `share_of_task` gives. Returns the
  // rest.
  Nanos take(Nanos per_step, const std::function<double(const Task&)>& share_of_task);
  Nanos take_unseen(Nanos per_step);

  const Replay& replay_;
  Outlook outlook_;
  Timing timing_;
  std::vector<EditedCall> calls_;
};

}  // namespace torchprof
