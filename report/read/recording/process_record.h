// One process as it was recorded, before its schedule has been applied.
#pragma once

#include <map>

#include "collector/config/settings.h"
#include "report/model/profile.h"
#include "report/read/recording/ranks.h"
#include "report/steps/module_steps.h"

namespace torchprof {

// One line for all the recordings that read the same counter, so that their events keep their true order.
class Clocks {
 public:
  explicit Clocks(const std::vector<RecordingInfo>& recordings);
  [[nodiscard]] ClockLine line(const RecordingInfo& info) const;

 private:
  using Key = std::tuple<std::string, std::string, ClockKind>;
  static Key key(const RecordingInfo& info);

  std::map<Key, std::pair<Anchor, Anchor>> anchors_;
};

struct ProcessRecord {
  Process process;  // nested, and with no windows yet
  Settings settings;
  Loop loop;
  Interval life = kNoTime;
  std::optional<Interval> open_step;  // up to the end of its life
  std::vector<ModuleCall> module_calls;
  bool subscribed = false;  // to CUPTI
  bool following = false;
  // When everything was recorded: for any reason, and for two of them. Then, when some of that is gone.
  IntervalSet recorded;
  IntervalSet scheduled;
  IntervalSet manual;
  IntervalSet evicted;
  IntervalSet gpu_captured;
};

// Adds the process's names, notices and losses to the profile.
ProcessRecord read_process(const ProcessImages& images, const Clocks& clocks, Profile& profile);

}  // namespace torchprof
