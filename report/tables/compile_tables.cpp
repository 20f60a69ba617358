// The tables of torch.compile's compilations, compiled regions and generated kernels.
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

void write_compiled_kernel(RowWriter& out, const RankSummary& rank, const CompiledKernel& row) {
  out.field("name", row.name);
  out.field("shapes", if_known(row.shapes));
  out.field("on_gpu", row.on_gpu);
  out.field("count", row.count);
  out.field("total_us", row.total);
  out.field("step_total_us", row.on_gpu  ? rank.per_gpu_step(row.total_in_steps)
                             : rank.loop ? rank.loop->per_step(row.total_in_steps)
                                         : std::nullopt);
  out.field("bytes", row.bytes);
  out.field("operators", row.operators);
  out.list("lines", row.lines, [](RowWriter& out, const Frame& frame) {
    out.field("file", frame.file);
    out.field("line", frame.line);
  });
  out.field("modules", row.modules);
}

}  // namespace

RankTables compile_tables() {
  return {table("compilations", write_compilation, &RankSummary::compiling, &CompileFigures::compilations),
          table("compiled_regions", write_region, &RankSummary::compiling, &CompileFigures::regions),
          table("compiled_kernels", write_compiled_kernel, &RankSummary::compiled_kernels)};
}

}  // namespace torchprof
