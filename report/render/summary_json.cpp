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

// `write_rank_rows` is called for each table of rank_tables(), while that table's array is open.
void write_summary(Json& json, const Summary& summary,
                   const std::function<void(const RankTable&)>& write_rank_rows) {
  RowWriter::write_object(json, [&](RowWriter& out) {
    out.field("schema", 1);
    out.field("title", summary.title);
    out.field("run", summary.run);
    out.field("command", if_known(summary.command));
    out.field("schedule", if_known(summary.schedule));
    const time_t started = std::chrono::floor<std::chrono::seconds>(summary.started).count();
    out.field("started", fmt::format("{:%FT%TZ}", fmt::gmtime(started)));
    for (const RankTable& table : rank_tables()) json.array(table.name, [&] { write_rank_rows(table); });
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
}

}  // namespace

std::string summary_json(const Summary& summary) {
  Json json;
  write_summary(json, summary, [&](const RankTable& table) {
    for (const RankSummary& rank : summary.ranks) table.each_row(rank, write_to(json));
  });
  return json.text() + "\n";
}

void SummaryFile::add_rank(const RankSummary& rank) {
  for (const RankTable& table : rank_tables()) {
    table.each_row(rank, [&](const DescribeRow& row) {
      Json json;
      RowWriter::write_object(json, row);
      rows_.add(table.name, json.text());
    });
  }
}

void SummaryFile::commit(const Summary& summary) const {
  const AtomicFile file(folder_ / "summary.json");
  Json json;
  write_summary(json, summary, [&](const RankTable& table) {
    file.append(json.take_text());
    rows_.read(table.name, [&](std::string_view rows) { file.append(rows); });
  });
  file.append(json.text() + "\n");
  file.commit();
}

}  // namespace torchprof
