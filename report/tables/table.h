// The tables of results, each described once: its name, its rows, and each row's fields. summary.json, the
// page's data and `torchprof list --table` are all written from these descriptions. Scripts depend on the
// names of tables and fields, so a name is never removed or given a new meaning.
#pragma once

#include "report/io/row_writer.h"
#include "report/results/summary.h"

namespace torchprof {

using DescribeRow = std::function<void(RowWriter&)>;
// A callback that is called once for each row of a table.
using RowVisitor = std::function<void(const DescribeRow&)>;

template <typename Results>
struct TableOf {
  std::string_view name;
  std::function<void(const Results&, const RowVisitor&)> each_row;
};

// The rows of a RankTable depend on one rank alone, so they can be written before the next rank is read.
using RankTable = TableOf<RankSummary>;
using RankTables = std::vector<RankTable>;
using RunTable = TableOf<Summary>;

// Both lists are in the order of summary.json.
const RankTables& rank_tables();
const std::vector<RunTable>& run_tables();

// The parts of rank_tables(). Each is defined in the .cpp file of the same name.
RankTables host_tables();
RankTables account_tables();
RankTables gpu_tables();
RankTables code_tables();
RankTables flop_tables();
RankTables replay_tables();
RankTables memory_tables();
RankTables compile_tables();

// Describes a table whose rows are a vector in RankSummary. `members` lead to that vector, as in
// `&RankSummary::code, &CodeFigures::lines`. Every row starts with its rank's number.
template <typename Row, typename... Members>
RankTable table(std::string_view name, void (*describe)(RowWriter&, const RankSummary&, const Row&),
                Members... members) {
  return {name, [=](const RankSummary& rank, const RowVisitor& visit) {
            for (const Row& row : (rank.*....*members)) {
              visit([&](RowWriter& out) {
                out.field("rank", rank.rank);
                describe(out, rank, row);
              });
            }
          }};
}

// Describes a table with exactly one row per rank.
RankTable one_row_per_rank(std::string_view name, void (*describe)(RowWriter&, const RankSummary&));

// Writes an object with the frame's file, line, function and package, or null.
void write_frame(RowWriter& out, const char* key, const std::optional<Frame>& frame);
// Writes `critical_us` and `slack_us`, which are null if the replayed steps have no such task.
template <typename Key>
void write_slack(RowWriter& out, const std::map<Key, Slack>& all, const Key& key) {
  const auto found = all.find(key);
  out.field("critical_us", found != all.end() ? std::optional(found->second.critical) : std::nullopt);
  out.field("slack_us", found != all.end() ? std::optional(found->second.least) : std::nullopt);
}

// Writes the fields of a rank's row that come from its Account.
void write_account(RowWriter& out, const RankSummary& rank);

template <typename T>
std::optional<T> known_if(bool known, T value) {
  return known ? std::optional(value) : std::nullopt;
}

inline std::optional<std::string_view> if_known(const std::string& text) {
  return known_if<std::string_view>(!text.empty(), text);
}

}  // namespace torchprof
