// The input to a report: facts about the whole run, and a function that loads each rank on demand.
#pragma once

#include <functional>
#include <set>

#include "collector/config/settings.h"
#include "report/model/profile.h"

namespace torchprof {

// What a rank is loaded from. A result that was made from the same state, and from at least these files,
// still holds.
struct RankInputs {
  uint64_t state = 0;
  std::set<uint64_t> files;  // hashes of their names
};

struct RankLoader {
  int rank = 0;
  RankInputs inputs;
  std::function<Profile()> load;  // may be called for several ranks at once
};

struct Source {
  std::string name;
  std::string command;
  bool is_recording = false;               // false if imported from traces
  Nanos started{};                         // no later than any event
  Settings settings = default_settings();  // the settings that the job ran with
  std::string copies;                      // the folder with copies of a container job's files
  std::shared_ptr<KeptQuotes> quotes;      // null for traces
  std::vector<std::string> notices;
  std::vector<RankLoader> ranks;  // in rank order
};

}  // namespace torchprof
