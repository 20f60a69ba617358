// The GPU work that the GPU rules measure: what the typical steps launched, or all work if there are no
// steps. A rank's GPUs count as one, because a model that is split over several leaves each idle in turn.
#pragma once

#include "report/findings/evidence/rule_context.h"

namespace torchprof {

class GpuSample {
 public:
  explicit GpuSample(const RuleContext& context);

  [[nodiscard]] bool has_steps() const { return steps_ > 0; }
  [[nodiscard]] const DeviceWork& work() const { return work_; }
  // Includes the work that other steps launched.
  [[nodiscard]] const DeviceWork& all_work() const { return all_work_; }
  // The total time of the sampled steps, and the part of it in which their work ran.
  [[nodiscard]] Nanos span() const { return span_; }
  [[nodiscard]] Nanos busy() const { return busy_; }
  // What span() would be if the sampled steps were as long as the mean step. Shares are of this time.
  [[nodiscard]] Nanos usual_span() const { return time_of_steps(context_.rank, steps_, span_); }
  // How long the host waited for a busy GPU or ran ahead of it. Faster kernels cannot save more than this.
  [[nodiscard]] Nanos host_slack() const;

  [[nodiscard]] Nanos per_step(Nanos total) const { return total / std::max<int64_t>(steps_, 1); }
  [[nodiscard]] int64_t per_step(int64_t total) const { return total / std::max<int64_t>(steps_, 1); }
  [[nodiscard]] std::string_view whole() const { return has_steps() ? "each step" : "the recorded time"; }
  void estimate(Nanos gain, Finding& finding) const;

  [[nodiscard]] FrameIndex frame_of(const Work& work) const;
  // Locates the launch of the longest candidate, preferring those in the step that the timeline shows.
  [[nodiscard]] std::optional<TimelineLocation> location_of(const std::vector<const Work*>& candidates) const;

 private:
  const RuleContext& context_;
  int64_t steps_ = 0;
  IntervalSet host_time_;
  DeviceWork all_work_;
  DeviceWork work_;
  Nanos span_{};
  Nanos busy_{};
};

}  // namespace torchprof
