// summary.json. Scripts depend on its keys, so a key is never removed or given a new meaning.
#pragma once

#include "report/io/spilled_tables.h"
#include "report/results/summary.h"

namespace torchprof {

// Of the tables that are in memory.
std::string summary_json(const Summary& summary);

// The file, which takes each rank's rows as they come, so that the rank need not keep them.
class SummaryFile {
 public:
  explicit SummaryFile(const std::filesystem::path& folder) : folder_(folder), tables_(folder) {}

  // Leaves the summary as it was.
  void add_latest_rank(Summary& summary);
  void commit(const Summary& summary) const;

 private:
  std::filesystem::path folder_;
  SpilledTables tables_;
};

}  // namespace torchprof
