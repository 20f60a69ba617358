// torchprof report
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace torchprof {

struct ReportOptions {
  std::vector<std::string> paths;
  std::string output;
  // The pid of a process of the run that is exiting. It reports only if it is the last, and has news.
  std::optional<int> leaving;
};

void report(const ReportOptions& options);

}  // namespace torchprof
