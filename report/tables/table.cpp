#include "report/tables/table.h"

namespace torchprof {

const RankTables& rank_tables() {
  static const RankTables tables = [] {
    RankTables all;
    for (const auto part : {host_tables, gpu_tables, code_tables, flop_tables, memory_tables, compile_tables})
      std::ranges::move(part(), std::back_inserter(all));
    return all;
  }();
  return tables;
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
