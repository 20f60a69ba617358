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

  // Every replay of a graph before `traced_until` is kept, because the renderer may have to count them off.
  void store(ActivityBatch& batch, const CuptiClock& clock, Ticks traced_until);
  // Whether work has arrived for every launch that is stored, and the last batch brought no more.
  [[nodiscard]] bool has_all_work() const { return awaited_.empty() && !work_arrived_; }
  void stop_awaiting_work() { awaited_.clear(); }

 private:
  [[nodiscard]] bool was_launched_in_window(uint32_t correlation) const;
  void note_arrivals(const ActivityBatch& batch);

  RecordingWriter& recording_;
  ScheduleController& controller_;
  EventStream events_;
  // The lowest and highest correlation id of the calls in each recent window, keyed by the window's begin.
  std::map<Ticks, std::pair<uint32_t, uint32_t>> correlations_;
  std::set<uint32_t> described_devices_;
  std::vector<uint32_t> awaited_;  // the correlation ids of launches whose work has not arrived
  bool work_arrived_ = false;
};

}  // namespace torchprof
