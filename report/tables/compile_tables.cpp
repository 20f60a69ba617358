// The tables of torch.compile's compilations and compiled regions.
#include "report/tables/table.h"

namespace torchprof {
namespace {

void write_compilation(RowWriter& out, const RankSummary& /*rank*/, const CompilationRow& row) {
  out.field("function", if_known(row.function));
  out.field("id", if_known(row.id));
  out.field("recompilation", row.is_recompilation);
  out.field("dur_us", row.length());
  out.field("at_least", !row.start_seen);
  out.field("step", row.step);
  out.field("file", row.caller ? if_known(row.caller->file) : std::nullopt);
  out.field("line", row.caller ? std::optional(row.caller->line) : std::nullopt);
}

void write_named_total(RowWriter& out, const NamedTotal& row) {
  out.field("name", row.name);
  out.field("count", row.count);
  out.field("total_us", row.total);
}

void write_region(RowWriter& out, const RankSummary& rank, const RegionRow& row) {
  write_named_total(out, row);
  out.field("device_us", known_if(rank.has_gpu_data, row.device_time));
  out.list("kernels", row.kernels, write_named_total);
  out.list("operators", row.operators, write_named_total);
}

}  // namespace

RankTables compile_tables() {
  return {table("compilations", write_compilation, &RankSummary::compiling, &CompileFigures::compilations),
          table("compiled_regions", write_region, &RankSummary::compiling, &CompileFigures::regions)};
}

}  // namespace torchprof
