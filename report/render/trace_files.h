// Writes a report's traces: one for each rank, and a merged one if there are several ranks. A trace that
// cannot be written does not stop the report. Writing stops at the first failure, and a notice gives its
// cause.
#pragma once

#include <set>

#include "report/model/source.h"
#include "report/results/summary.h"
#include "report/write/trace/trace.h"

namespace torchprof {

class TraceFiles {
 public:
  TraceFiles(const Source& source, std::filesystem::path folder)
      : source_(source), folder_(std::move(folder)) {}

  // Does not use the summary, so it can run while the rank is being analysed.
  void add_rank_trace(const Profile& profile, const Attribution& attribution, Progress& progress);
  // Takes note of a rank's trace that another TraceFiles wrote, or failed to write.
  void adopt_rank_trace(const std::string& name, const std::string& failure);
  void add_to_merged(const Profile& profile, const Attribution& attribution, Nanos shift, Progress& progress);
  void finish(uint64_t max_embed_bytes, Summary& summary);

  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  void attempt(const std::function<void()>& work);
  void remove_outdated() const;

  const Source& source_;
  std::filesystem::path folder_;
  std::optional<TraceWriter> merged_;
  std::set<std::string> written_;
  std::string failure_;
};

}  // namespace torchprof
