// torchprof report
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace torchprof {

struct ReportOptions {
  std::vector<std::string> paths;
  std::string output;
  std::optional<size_t> attempt;  // of a job that was restarted, counted from 1
  // The job has ended, as its launcher has seen.
  bool job_ended = false;
  // The pid of a process of the run that is exiting. It reports only if it is the last, and has news.
  std::optional<int> leaving;
  // Asked for by a job that goes on: silent, at low priority, and skipped if another is already waiting.
  bool background = false;
  // Where the job wants the report published, from describe_destination(); or see kPublishAsInherited.
  std::string destination;
};

void report(const ReportOptions& options);

}  // namespace torchprof
