// Makes and publishes a report from runs or traces, for `torchprof report`, `serve` and `docker`.
#pragma once

#include "launcher/runs/render_run.h"

namespace torchprof {

// One of several commands that each reduce some of the ranks, and write no report.
struct ReportPart {
  size_t index = 0;
  size_t count = 1;
};

struct ReportRequest {
  std::vector<std::string> paths;  // runs or traces; with no path, the latest run
  std::string output;              // by default the run's folder, or else a new folder
  std::optional<size_t> attempt;   // which attempt of a restarted job, counted from 1
  RenderRequest render;
  std::optional<Destination> destination;  // where to publish the report, if anywhere
  std::optional<ReportPart> part;
};

void make_report(const ReportRequest& request);

// Returns where our own TORCHPROF_PUBLISH says to publish. The PUBLISH setting in a recording is never used,
// because looking at a run again must not write to the store of the job that made it.
std::optional<Destination> destination_from_environment();

}  // namespace torchprof
