// The input to a report: facts about the whole run, and a function that loads each rank on demand.
#pragma once

#include <functional>

#include "collector/config/settings.h"
#include "report/model/profile.h"

namespace torchprof {

struct Source {
  std::string name;
  std::string command;
  bool is_recording = false;               // false if imported from traces
  Nanos started{};                         // no later than any event
  Settings settings = default_settings();  // the settings that the job ran with
  std::string copies;                      // the folder with copies of a container job's files
  std::shared_ptr<KeptQuotes> quotes;      // null for traces
  std::vector<std::string> notices;
  std::vector<std::function<Profile()>> ranks;  // in rank order
};

}  // namespace torchprof
