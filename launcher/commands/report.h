// torchprof report, as run by the user, by the launcher or by the library.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace torchprof {

struct ReportOptions {
  std::vector<std::string> paths;
  std::string output;
  std::optional<size_t> attempt;
  // The remaining flags are hidden from --help. RenderRequest explains the first three.
  bool job_ended = false;
  std::optional<int> exiting_pid;  // the exiting process that asks for the report
  bool background = false;
  std::string destination;  // from describe_destination(), or "inherited" (see kPublishAsInherited)
};

void report(const ReportOptions& options);

}  // namespace torchprof
