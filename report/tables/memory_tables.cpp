// The tables of tensor memory, for a rank's main process and for its helper processes.
#include "report/tables/table.h"

namespace torchprof {
namespace {

void write_source(RowWriter& out, const MemorySource& source) {
  out.field("file", if_known(source.file));
  out.field("line", known_if(source.line > 0, source.line));
  out.field("at_definition", source.at_definition);
  out.field("function", if_known(source.function));
  out.field("module", source.module);
  out.field("operator", if_known(source.operator_name));
  const bool known_pass = source.backward || !source.operator_name.empty();
  out.field("backward", known_if(known_pass, source.backward));
}

std::optional<std::string> text_of_line(const RankSummary& rank, const MemorySource& source) {
  const Excerpt* excerpt = rank.excerpt_at(source.file, source.line);
  if (excerpt == nullptr) return std::nullopt;
  const std::string& text = excerpt->lines.at(source.line - excerpt->first_line);
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

void write_instant(RowWriter& out, const RankSummary& rank, const MemoryInstant& instant) {
  out.field("time_us", instant.time);
  out.field("allocated_bytes", instant.allocated);
  out.field("reserved_bytes", instant.reserved);
  out.field("recorded", instant.recorded);
  out.field("step", instant.step);
  out.field("ranges", known_if(instant.recorded, instant.ranges));
  write_source(out, instant.source);
  const auto write_holder = [&](RowWriter& out, const MemoryHolder& holder) {
    write_source(out, holder);
    out.field("text", text_of_line(rank, holder));
    out.field("bytes", holder.bytes);
    out.field("blocks", holder.blocks);
  };
  out.list("holders", instant.holders.rows, write_holder);
  out.field("other_holders_bytes", instant.holders.rest);
  out.list("lines", instant.lines.rows, write_holder);
  out.field("other_lines_bytes", instant.lines.rest);
  out.field("unattributed_bytes", instant.unattributed);
}

void write_series(RowWriter& out, std::string_view name, const std::optional<MemorySeries>& series) {
  out.object(name, series.has_value(), [&](RowWriter& out) {
    out.field("start_us", series->time.start);
    out.field("dur_us", series->time.length());
    out.field("allocated_bytes", series->allocated);
    out.field("reserved_bytes", series->reserved.empty() ? std::nullopt : std::optional(series->reserved));
  });
}

void write_traffic(RowWriter& out, const OperatorMemory& row) {
  out.field("allocations", row.allocations);
  out.field("allocated_bytes", row.allocated);
  out.field("freed_bytes", row.freed);
}

void write_peak_and_failures(RowWriter& out, const RankSummary& rank, const DeviceMemoryFigures& row) {
  out.field("pid", row.pid);
  out.field("device", row.device.name());
  out.field("peak_bytes", row.peak.allocated);
  out.field("peak_reserved_bytes", row.max_reserved);
  out.field("recorded_peak_bytes", row.recorded_peak);
  out.field("whole_run", row.whole_run);
  out.object("peak", true, [&](RowWriter& out) { write_instant(out, rank, row.peak); });
  out.field("out_of_memory_count", row.failure_count);
  out.list("out_of_memory", row.failures, [&](RowWriter& out, const MemoryFailure& failure) {
    out.field("requested_bytes", failure.requested);
    write_instant(out, rank, failure);
  });
}

void write_memory(RowWriter& out, const RankSummary& rank, const DeviceMemoryFigures& row) {
  write_peak_and_failures(out, rank, row);
  write_series(out, "series", row.series);
  out.field("highest_step", row.highest_step);
  write_series(out, "step_series", row.step_series);
  out.list("steps", row.steps, [](RowWriter& out, const StepMemory& step) {
    out.field("index", step.index);
    out.field("end_bytes", step.at_end);
    out.field("peak_bytes", step.peak);
  });
  out.list("ops", row.operators, [](RowWriter& out, const OperatorMemory& each) {
    out.field("name", if_known(each.name));
    write_traffic(out, each);
  });
  out.object("other_ops", true, [&](RowWriter& out) { write_traffic(out, row.smaller_operators); });
}

}  // namespace

RankTables memory_tables() {
  return {table("memory", write_memory, &RankSummary::memory, &MemoryFigures::main),
          table("helper_memory", write_peak_and_failures, &RankSummary::memory, &MemoryFigures::helpers)};
}

}  // namespace torchprof
