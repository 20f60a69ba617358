// torchprof docker report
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
