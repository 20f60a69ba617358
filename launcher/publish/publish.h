// Publishes a rendered report: as a tab of a Flyte task's report, or as a page of its own. It never replaces
// anything but what this node published before, leaves the local files alone, and ends in bounded time.
#pragma once

#include <filesystem>

#include "collector/config/destination.h"
#include "report/read/recording/run_folder.h"

namespace torchprof {

struct Publication {
  Destination destination;
  std::filesystem::path folder;  // has report.html
  RunFolder run;                 // without recordings, for traces
  bool job_goes_on = false;
  bool quiet = false;
};

// Throws std::runtime_error, with a line that gives the cause and where the report still is.
void publish(const Publication& publication);

}  // namespace torchprof
