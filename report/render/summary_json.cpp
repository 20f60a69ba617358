#include "report/render/summary_json.h"

#include <fmt/chrono.h>

#include "report/io/atomic_file.h"
#include "report/ranks/rank_comparison.h"
#include "report/tables/table.h"

namespace torchprof {
namespace {

RowVisitor write_to(Json& json) {
  return [&json](const DescribeRow& row) { RowWriter::write_object(json, row); };
}

// The ranks' rows do not pass through `json`, because a wide job's may not fit in memory together.
void write_summary(const Summary& summary, const RowsOfRank& rows_of,
                   const std::function<void(std::string_view)>& append) {
  Json json;
  const auto write_rank_rows = [&](size_t table) {
    append(json.take_text());
    bool is_first = true;
    for (const RankSummary& rank : summary.ranks) {
      const std::string rows = rows_of(rank, table);
      if (rows.empty()) continue;
      if (!std::exchange(is_first, false)) append(",");
      append(rows);
    }
  };
  RowWriter::write_object(json, [&](RowWriter& out) {
    out.field("schema", 1);
    out.field("title", summary.title);
    out.field("run", summary.run);
    out.field("command", if_known(summary.command));
    out.field("schedule", if_known(summary.schedule));
    const time_t started = std::chrono::floor<std::chrono::seconds>(summary.started).count();
    out.field("started", fmt::format("{:%FT%TZ}", fmt::gmtime(started)));
    for (size_t i = 0; i < rank_tables().size(); ++i)
      json.array(rank_tables()[i].name, [&] { write_rank_rows(i); });
    for (const RunTable& table : run_tables())
      json.array(table.name, [&] { table.each_row(summary, write_to(json)); });
    out.field("missing_ranks", summary.comparison->missing);
    out.field("notices", summary.notices);
    out.field("lost_events", summary.lost_events);
    out.object("trace", summary.trace.has_value(), [&](RowWriter& trace) {
      trace.field("file", summary.trace->path);
      trace.field("bytes", summary.trace->bytes);
      trace.field("embedded", summary.trace->embedded);
    });
  });
  append(json.text() + "\n");
}

}  // namespace

std::string rows_as_json(const RankTable& table, const RankSummary& rank) {
  Json json;
  json.array([&] { table.each_row(rank, write_to(json)); });
  std::string rows = json.take_text();
  rows.pop_back();
  return rows.erase(0, 1);
}

std::string summary_json(const Summary& summary) {
  const auto rows_of = [](const RankSummary& rank, size_t position) {
    const RankTable& table = rank_tables()[position];
    if (rank.has_tables) return rows_as_json(table, rank);
    const auto rows = rank.page_rows.find(std::string(table.name));
    return rows != rank.page_rows.end() ? rows->second : "";
  };
  std::string text;
  write_summary(summary, rows_of, [&](std::string_view piece) { text += piece; });
  return text;
}

void write_summary_file(const std::filesystem::path& folder, const Summary& summary,
                        const RowsOfRank& rows_of) {
  const AtomicFile file(folder / "summary.json");
  write_summary(summary, rows_of, [&](std::string_view piece) { file.append(piece); });
  file.commit();
}

}  // namespace torchprof
