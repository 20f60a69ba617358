// `torchprof list --table NAME` prints one of summary.json's tables, from its description in report/tables/.
#include <fmt/format.h>

#include "launcher/cli/messages.h"
#include "launcher/inspect/commands.h"
#include "launcher/runs/open_input.h"
#include "report/pipeline/pipeline.h"
#include "report/tables/table.h"

namespace torchprof::inspector {
namespace {

constexpr size_t kSummaryRowsShown = 30;

// A column exists once any row has a field of its name.
struct CollectedRows {
  std::deque<std::string> keys;
  std::vector<Column> columns;
  std::vector<Row> rows;

  void add(NamedCells cells) {
    Row& row = rows.emplace_back();
    for (auto& [key, cell] : cells) {
      const auto position = static_cast<size_t>(std::ranges::find(keys, key) - keys.begin());
      if (position == keys.size()) columns.push_back({keys.emplace_back(key)});
      // People are shown every column except the nested ones, and their times carry a unit.
      if (!std::holds_alternative<JsonText>(cell) && !std::holds_alternative<std::monostate>(cell))
        columns[position].heading =
            columns[position].key.substr(0, key.size() - (key.ends_with("_us") ? 3 : 0));
      row.resize(keys.size());
      row[position] = std::move(cell);
    }
  }
};

template <typename Description>
const Description* find_table(const std::vector<Description>& tables, std::string_view name,
                              std::vector<std::string_view>& all_names) {
  std::ranges::transform(tables, std::back_inserter(all_names), &Description::name);
  const auto found = std::ranges::find(tables, name, &Description::name);
  return found == tables.end() ? nullptr : &*found;
}

}  // namespace

void summary_table(const InspectOptions& options, Inquiry& inquiry, Output& output) {
  std::vector<std::string_view> names;
  const RankTable* of_ranks = find_table(rank_tables(), options.table, names);
  const RunTable* of_run = find_table(run_tables(), options.table, names);
  if (of_ranks == nullptr && of_run == nullptr)
    throw UsageError(fmt::format("--table takes one of {}; not '{}'", fmt::join(names, ", "), options.table));
  if (inquiry.is_filtered())
    throw UsageError("--table covers all that was recorded; use `torchprof top` with --step or --window");

  CollectedRows collected;
  const auto collect = [&](const DescribeRow& describe) {
    NamedCells cells;
    RowWriter out(cells);
    describe(out);
    const auto rank = std::ranges::find(cells, "rank", &NamedCells::value_type::first);
    if (rank == cells.end() || inquiry.wants_rank(static_cast<int>(std::get<int64_t>(rank->second))))
      collected.add(std::move(cells));
  };
  const Source source = open_input(options.paths);
  Summary summary = start_summary(source);
  for (size_t position = 0; position < source.ranks.size(); ++position) {
    const Profile profile = load_with_folded_names(source, position);
    add_rank(profile, attribute(profile), Purpose::kReport, summary);
    if (of_ranks != nullptr) of_ranks->each_row(summary.ranks.back(), collect);
    drop_tables(summary.ranks.back());
  }
  if (std::ranges::none_of(summary.ranks,
                           [&](const RankSummary& rank) { return inquiry.wants_rank(rank.rank); }))
    throw NoMatch(fmt::format("there is no rank {} in {}", options.ranks, source.name));
  finish_summary(summary);
  if (of_run != nullptr) of_run->each_row(summary, collect);
  for (const std::string& notice : summary.notices) inquiry.add_notice(notice);

  for (Row& row : collected.rows) row.resize(collected.columns.size());
  Table table{options.table, options.table + (collected.rows.empty() ? " has no rows" : ""),
              collected.columns};
  table.hold(std::move(collected.rows), output.limit(kSummaryRowsShown));
  output.write({table});
}

}  // namespace torchprof::inspector
