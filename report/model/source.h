// What there is to report on, before any rank has been loaded.
#pragma once

#include <functional>

#include "collector/config/settings.h"
#include "report/model/profile.h"

namespace torchprof {

struct Source {
  std::string name;
  std::string command;
  bool is_recording = false;               // torchprof recorded it; otherwise it was imported from traces
  Nanos started{};                         // no later than any event
  Settings settings = default_settings();  // as the job had them
  std::string copies;                      // the folder with the job's files, if it ran in a container
  std::vector<std::string> notices;
  std::vector<std::function<Profile()>> ranks;  // in order
};

}  // namespace torchprof
