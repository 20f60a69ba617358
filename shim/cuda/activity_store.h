// Stores the GPU records that windows want, and discards the rest. Work belongs to the window that launched
// it, though it may run long after that has closed, and records come in no order. When in doubt a record is
// kept, since the renderer trims.
#pragma once

#include <map>
#include <set>

#include "collector/schedule/controller.h"
#include "shim/cuda/activity_decoder.h"
#include "shim/cuda/cupti_clock.h"

namespace torchprof {

class ActivityStore {
 public:
  ActivityStore(RecordingWriter& recording, ScheduleController& controller);

  void store(ActivityBatch& batch, const CuptiClock& clock);

 private:
  [[nodiscard]] bool was_launched_in_window(uint32_t correlation) const;

  RecordingWriter& recording_;
  ScheduleController& controller_;
  EventStream events_;
  // The lowest and highest correlation of each recent window's calls, by the window's begin.
  std::map<Ticks, std::pair<uint32_t, uint32_t>> correlations_;
  std::set<uint32_t> described_devices_;
};

}  // namespace torchprof
