// Stores the GPU records that belong to a window, and discards the rest. GPU work belongs to the window that
// launched it, even if it runs long after the window closed, and records arrive in any order. A doubtful
// record is kept, because the renderer trims to the windows again.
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
  // The lowest and highest correlation id of the calls in each recent window, keyed by the window's begin.
  std::map<Ticks, std::pair<uint32_t, uint32_t>> correlations_;
  std::set<uint32_t> described_devices_;
};

}  // namespace torchprof
