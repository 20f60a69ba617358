#include "report/tables/table.h"

namespace torchprof {

const RankTables& rank_tables() {
  static const RankTables tables = [] {
    RankTables all;
    for (const auto part : {host_tables, account_tables, gpu_tables, code_tables, flop_tables, replay_tables,
                            memory_tables, compile_tables})
      std::ranges::move(part(), std::back_inserter(all));
    return all;
  }();
  return tables;
}

void write_frame(RowWriter& out, const char* key, const std::optional<Frame>& frame) {
  out.object(key, frame.has_value(), [&](RowWriter& out) {
    out.field("file", frame->file);
    out.field("line", known_if(frame->line > 0, frame->line));
    out.field("function", if_known(frame->function));
    out.field("package", if_known(frame->package));
  });
}

RankTable one_row_per_rank(std::string_view name, void (*describe)(RowWriter&, const RankSummary&)) {
  return {name, [describe](const RankSummary& rank, const RowVisitor& visit) {
            visit([&](RowWriter& out) {
              out.field("rank", rank.rank);
              describe(out, rank);
            });
          }};
}

}  // namespace torchprof
