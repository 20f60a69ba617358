// Writes summary.json: a few facts about the run, and then every table of report/tables/.
#pragma once

#include "report/io/spilled_tables.h"
#include "report/results/summary.h"

namespace torchprof {

// Returns the JSON that the page embeds, which has only the rows that the summary still holds.
std::string summary_json(const Summary& summary);

// Writes the complete file. Each rank's rows are added as soon as the rank is analysed, so they can be freed.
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
