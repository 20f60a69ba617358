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

// Collects rows of named cells into a table. Each new field name adds a column.
struct CollectedRows {
  std::deque<std::string> keys;
  std::vector<Column> columns;
  std::vector<Row> rows;

  void add(NamedCells cells) {
    Row& row = rows.emplace_back();
    for (auto& [key, cell] : cells) {
      const auto position = static_cast<size_t>(std::ranges::find(keys, key) - keys.begin());
      if (position == keys.size()) columns.push_back({keys.emplace_back(key)});
      // Text tables omit nested values. Their times show a unit, so headings drop the "_us" suffix.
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

void summary_table(const InspectOptions& options, Query& query, Output& output) {
  std::vector<std::string_view> names;
  const RankTable* rank_table = find_table(rank_tables(), options.table, names);
  const RunTable* run_table = find_table(run_tables(), options.table, names);
  if (rank_table == nullptr && run_table == nullptr)
    throw UsageError(
        fmt::format("--table cannot be '{}'; it takes one of {}", options.table, fmt::join(names, ", ")));
  if (query.is_filtered())
    throw UsageError("--table cannot be combined with --step or --window; use `torchprof top` instead");

  CollectedRows collected;
  const auto collect = [&](const DescribeRow& describe) {
    NamedCells cells;
    RowWriter out(cells);
    describe(out);
    // This field says what report.html holds, and no page is written here.
    std::erase_if(cells, [](const auto& cell) { return cell.first == "detailed"; });
    const auto rank = std::ranges::find(cells, "rank", &NamedCells::value_type::first);
    if (rank == cells.end() || query.wants_rank(static_cast<int>(std::get<int64_t>(rank->second))))
      collected.add(std::move(cells));
  };
  const Source source = open_input(options.paths);
  Summary summary = start_summary(source, with_environment(source.settings));
  for (size_t position = 0; position < source.ranks.size(); ++position) {
    const Profile profile = load_with_folded_names(source, position);
    add_rank(profile, attribute(profile), Purpose::kReport, summary);
    if (rank_table != nullptr) rank_table->each_row(summary.ranks.back(), collect);
    drop_tables(summary.ranks.back());
  }
  if (std::ranges::none_of(summary.ranks,
                           [&](const RankSummary& rank) { return query.wants_rank(rank.rank); }))
    throw NoMatch(fmt::format("there is no rank {} in {}", options.ranks, source.name));
  finish_summary(summary);
  if (run_table != nullptr) run_table->each_row(summary, collect);
  for (const std::string& notice : summary.notices) query.add_notice(notice);

  for (Row& row : collected.rows) row.resize(collected.columns.size());
  const std::string title = options.table + (collected.rows.empty() ? " has no rows" : "");
  Table table{options.table, title, collected.columns};
  table.set_rows(std::move(collected.rows), output.limit(kSummaryRowsShown));
  output.write({table});
}

}  // namespace torchprof::inspector
