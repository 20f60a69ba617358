// Writes summary.json: a few facts about the run, and then every table of report/tables/.
#pragma once

#include <filesystem>

#include "report/tables/table.h"

namespace torchprof {

// Returns a rank's rows of one table as JSON objects, with commas between them.
std::string rows_as_json(const RankTable& table, const RankSummary& rank);

// Returns the JSON that the page embeds, which has only the rows that the summary still holds.
std::string summary_json(const Summary& summary);

// Writes the complete file. `rows_of` is given a rank and a position in rank_tables(), and acts as
// rows_as_json().
using RowsOfRank = std::function<std::string(const RankSummary&, size_t table)>;
void write_summary_file(const std::filesystem::path& folder, const Summary& summary,
                        const RowsOfRank& rows_of);

}  // namespace torchprof
