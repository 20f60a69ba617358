// torchprof docker report: copies a run or traces out of a container, and reports on the copy.
#pragma once

#include "launcher/containers/engine.h"

namespace torchprof {

struct DockerReportOptions {
  std::string container;
  std::string path;
  std::string output;
};

void report_on_container(const std::string& engine, const DockerReportOptions& options);

}  // namespace torchprof
