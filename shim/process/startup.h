// The settings and the run, read once as the process starts. A process that never loads torch does no more.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "collector/config/destination.h"
#include "collector/config/run.h"
#include "collector/config/settings.h"

namespace torchprof {

struct Startup {
  Settings settings;
  std::vector<std::string> refused_settings;
  Run run;
  std::optional<Destination> destination;
  std::string library_path;
  pid_t pid = 0;            // differs from getpid() in a forked child
  Nanos process_started{};  // see FileHeader
  struct stat standard_error {};

  [[nodiscard]] bool is_publisher() const { return destination && destination->publisher == getpid(); }
};

// Safe to call before our constructor, which matters because another library's may run operators first.
const Startup& startup();
void note_fork();  // call in a forked child

}  // namespace torchprof
