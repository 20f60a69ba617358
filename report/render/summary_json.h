// Writes summary.json: a few facts about the run, and then every table of report/tables/.
#pragma once

#include "report/io/spilled_tables.h"
#include "report/results/summary.h"

namespace torchprof {

// The text for the page, with the rows that the summary still holds.
std::string summary_json(const Summary& summary);

// The file. It takes each rank's rows as soon as the rank is analysed, so that the rank need not keep them.
class SummaryFile {
 public:
  explicit SummaryFile(const std::filesystem::path& folder) : folder_(folder), rows_(folder) {}

  void add_rank(const RankSummary& rank);
  void commit(const Summary& summary) const;

 private:
  std::filesystem::path folder_;
  SpilledTables rows_;
};

}  // namespace torchprof
