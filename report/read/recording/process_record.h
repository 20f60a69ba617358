// Reads one process's recordings in full, before they are trimmed to the scheduled windows.
#pragma once

#include <map>

#include "collector/config/settings.h"
#include "report/model/profile.h"
#include "report/read/recording/compiled_code.h"
#include "report/read/recording/ranks.h"
#include "report/steps/module_steps.h"

namespace torchprof {

// Converts ticks to Unix time. Recordings of the same counter share one conversion, to preserve event order.
class Clocks {
 public:
  explicit Clocks(const std::vector<RecordingInfo>& recordings);
  [[nodiscard]] ClockLine line(const RecordingInfo& info) const;

 private:
  using Key = std::tuple<std::string, std::string, ClockKind>;
  static Key key(const RecordingInfo& info);

  std::map<Key, std::pair<Anchor, Anchor>> anchors_;
};

inline Interval unix_interval(const ClockLine& clock, const TickInterval& ticks) {
  return {clock.unix_time(ticks.begin), clock.unix_time(ticks.end)};
}

// A process as it was recorded, with the facts that are needed to choose its windows and steps.
struct ProcessRecord {
  Process process;  // nested, and with no windows yet
  Settings settings;
  std::vector<std::string> library_folders;
  std::vector<std::string> debug_variables;
  Loop loop;
  Interval life = kNoTime;
  std::optional<Interval> open_step;  // an unfinished step, extended to the end of `life`
  std::vector<ModuleCall> module_calls;
  std::vector<GroupProgress> groups;
  std::vector<Request> requests;
  std::vector<Request> marker_calls;  // those that were not steps; empty unless some outlasted a step
  std::map<std::string, NotebookCell> cells;
  CompiledCode compiled_code;
  std::vector<DeviceReading> device_readings;
  bool wanted_cupti = false;  // CUDA started, with full GPU capture asked for
  Nanos cupti_touched = Nanos::max();
  bool following = false;  // the process follows another process's windows
  IntervalSet recorded;    // all windows, whatever opened them
  IntervalSet scheduled;   // windows opened by the schedule
  IntervalSet manual;      // windows opened by `torchprof start`
  IntervalSet evicted;     // intervals that lost events when the recording filled up
  IntervalSet gpu_captured;
};

// Adds the process's names, notices and losses to the profile.
ProcessRecord read_process(const ProcessImages& images, const Clocks& clocks, Profile& profile);

}  // namespace torchprof
