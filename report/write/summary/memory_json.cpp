#include "report/write/summary/memory_json.h"

#include "report/symbolize/source_text.h"

namespace torchprof {
namespace {

template <typename Row, typename Write>
void list(Json& json, std::string_view name, const std::vector<Row>& rows, Write write) {
  json.array(name, [&] {
    for (const Row& row : rows) json.object([&] { write(row); });
  });
}

void write_source(Json& json, const MemorySource& source) {
  json.field("file", if_known(source.file));
  json.field("line", source.line > 0 ? std::optional(source.line) : std::nullopt);
  json.field("at_definition", source.at_definition);
  json.field("function", if_known(source.function));
  json.field("module", source.module);
  json.field("operator", if_known(source.operator_name));
  const bool known_pass = source.backward || !source.operator_name.empty();
  json.field("backward", known_pass ? std::optional(source.backward) : std::nullopt);
}

// `files` is null if they are not to be read.
std::optional<std::string> text_of_line(SourceText* files, const MemorySource& source) {
  const std::optional<Excerpt> excerpt =
      files != nullptr ? files->around(source.file, source.line) : std::nullopt;
  if (!excerpt) return std::nullopt;
  const std::string& text = excerpt->lines.at(source.line - excerpt->first_line);
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

void write_instant(SourceText* files, Json& json, const MemoryInstant& instant) {
  json.field("time_us", instant.time);
  json.field("allocated_bytes", instant.allocated);
  json.field("reserved_bytes", instant.reserved);
  json.field("recorded", instant.recorded);
  json.field("step", instant.step);
  json.field("ranges", instant.recorded ? std::optional(instant.ranges) : std::nullopt);
  write_source(json, instant.source);
  const auto write_holder = [&](const MemoryHolder& holder) {
    write_source(json, holder);
    json.field("text", text_of_line(files, holder));
    json.field("bytes", holder.bytes);
    json.field("blocks", holder.blocks);
  };
  list(json, "holders", instant.holders.rows, write_holder);
  json.field("other_holders_bytes", instant.holders.rest);
  list(json, "lines", instant.lines.rows, write_holder);
  json.field("other_lines_bytes", instant.lines.rest);
  json.field("unattributed_bytes", instant.unattributed);
}

void write_series(Json& json, std::string_view name, const std::optional<MemorySeries>& series) {
  if (!series) return json.field(name, std::nullopt);
  json.key(name);
  json.object([&] {
    json.field("start_us", series->time.start);
    json.field("dur_us", series->time.length());
    json.field("allocated_bytes", series->allocated);
    json.field("reserved_bytes", series->reserved.empty() ? std::nullopt : std::optional(series->reserved));
  });
}

void write_traffic(Json& json, const OperatorMemory& row) {
  json.field("allocations", row.allocations);
  json.field("allocated_bytes", row.allocated);
  json.field("freed_bytes", row.freed);
}

void write_peak_and_failures(SourceText* files, Json& json, const RankSummary& /*rank*/,
                             const DeviceMemoryFigures& row) {
  json.field("pid", row.pid);
  json.field("device", row.device.name());
  json.field("peak_bytes", row.peak.allocated);
  json.field("peak_reserved_bytes", row.most_reserved);
  json.field("recorded_peak_bytes", row.recorded_peak);
  json.field("whole_run", row.whole_run);
  json.key("peak");
  json.object([&] { write_instant(files, json, row.peak); });
  json.field("out_of_memory_count", row.failure_count);
  list(json, "out_of_memory", row.failures, [&](const MemoryFailure& failure) {
    json.field("requested_bytes", failure.requested);
    write_instant(files, json, failure);
  });
}

void write_everything(SourceText* files, Json& json, const RankSummary& rank,
                      const DeviceMemoryFigures& row) {
  write_peak_and_failures(files, json, rank, row);
  write_series(json, "series", row.series);
  json.field("highest_step", row.highest_step);
  write_series(json, "step_series", row.step_series);
  list(json, "steps", row.steps, [&](const StepMemory& step) {
    json.field("index", step.index);
    json.field("end_bytes", step.at_end);
    json.field("peak_bytes", step.peak);
  });
  list(json, "ops", row.operators, [&](const OperatorMemory& each) {
    json.field("name", if_known(each.name));
    write_traffic(json, each);
  });
  json.key("other_ops");
  json.object([&] { write_traffic(json, row.smaller_operators); });
}

}  // namespace

void write_memory(Json& json, const Summary& summary) {
  // Only a run of ours has a schedule. An imported trace could name any of the reader's files.
  SourceText source(summary.started, summary.copies);
  SourceText* files = !summary.is_recording ? nullptr : &source;
  table(
      json, "memory", summary, [](const RankSummary& rank) -> auto& { return rank.memory.main; },
      std::bind_front(write_everything, files));
  table(
      json, "helper_memory", summary, [](const RankSummary& rank) -> auto& { return rank.memory.helpers; },
      std::bind_front(write_peak_and_failures, files));
}

}  // namespace torchprof
