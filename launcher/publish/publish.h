// Publishes a rendered report: as a tab of a Flyte task's report, or as a page of its own. Publishing
// replaces only what this node published before, never changes the local files, and has a time limit.
#pragma once

#include <filesystem>

#include "collector/config/destination.h"
#include "report/read/recording/run_folder.h"

namespace torchprof {

struct RenderedReport {
  std::filesystem::path folder;  // holds report.html
  Settings settings;             // the settings that the report was made with
  std::string title;
  std::string run_name;
  std::string trace;  // the path of the report's trace inside `folder`; empty if it could not be written
  std::string closing_lines;
};

struct Publication {
  Destination destination;
  RenderedReport report;
  RunFolder run;  // has no recordings if the report was made from traces
  bool job_running = false;
};

// Throws std::runtime_error, with a message that gives the cause and the path of the local report.
void publish(const Publication& publication);

}  // namespace torchprof
