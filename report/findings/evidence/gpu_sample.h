// What the findings about a GPU measure: the work that the typical steps launched, or without steps, all of
// it. A rank's devices count as one, since a model that is split over several keeps each idle in turn.
#pragma once

#include "report/findings/evidence/rule_context.h"

namespace torchprof {

class GpuSample {
 public:
  explicit GpuSample(const RuleContext& context);

  [[nodiscard]] bool has_steps() const { return steps_ > 0; }
  [[nodiscard]] const DeviceWork& work() const { return work_; }
  // With what other steps launched.
  [[nodiscard]] const DeviceWork& all_work() const { return all_work_; }
  // How long the steps had the device, and what of that the sample's work took.
  [[nodiscard]] Nanos span() const { return span_; }
  [[nodiscard]] Nanos busy() const { return busy_; }
  // How long the host waited for a busy device, or ran ahead of it. Faster kernels can win no more.
  [[nodiscard]] Nanos host_slack() const;

  [[nodiscard]] Nanos per_step(Nanos total) const { return total / std::max<int64_t>(steps_, 1); }
  [[nodiscard]] int64_t per_step(int64_t total) const { return total / std::max<int64_t>(steps_, 1); }
  // "each step" or "the recorded time"
  [[nodiscard]] std::string_view whole() const { return has_steps() ? "each step" : "the recorded time"; }
  void estimate(Nanos gain, Finding& finding) const;

  [[nodiscard]] FrameIndex frame_of(const Work& work) const;
  // The launch of the longest of these, in the step that is shown if it has any.
  [[nodiscard]] std::optional<TimelineLocation> location_of(const std::vector<const Work*>& some) const;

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
