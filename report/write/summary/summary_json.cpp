#include "report/write/summary/summary_json.h"

#include <fmt/chrono.h>

#include "report/io/atomic_file.h"
#include "report/write/summary/code_json.h"
#include "report/write/summary/compiling_json.h"
#include "report/write/summary/flops_json.h"
#include "report/write/summary/gpu_json.h"
#include "report/write/summary/memory_json.h"
#include "report/write/summary/ranks_json.h"

namespace torchprof {
namespace {

void write_loop(Json& json, const LoopFigures& loop) {
  json.field("source", loop.source);
  json.field("marker", loop.marker);
  json.field("explanation", loop.explanation);
  json.field("steps", loop.steps);
  json.field("warmup_steps", loop.warmup_steps);
  json.field("recorded_steps", loop.recorded_steps);
  json.field("typical_steps", loop.typical_steps);
  json.field("startup_us", loop.startup);
  json.field("between_steps_us", loop.between_steps);
  json.field("median_us", loop.median);
  json.field("p90_us", loop.p90);
  json.field("p99_us", loop.p99);
  json.field("max_us", loop.longest);
  json.field("slowest_step", loop.slowest_step);
  json.field("cpu_us", loop.on_cpu);
  json.field("waiting_us", loop.waiting);
  json.field("operator_us", loop.per_step(loop.in_operators));
  json.field("outside_us", loop.per_step(loop.outside_operators));
  json.array("kinds", [&] {
    for (const StepKind& kind : loop.kinds) {
      json.object([&] {
        json.field("name", kind.name);
        json.field("steps", kind.steps);
        json.field("typical_steps", kind.typical_steps);
        json.field("median_us", kind.median);
        json.field("p90_us", kind.p90);
      });
    }
  });
}

void write_own_cost(Json& json, const OwnCost& cost) {
  json.field("estimated_us", cost.estimated);
  json.field("step_estimated_us", cost.estimated_per_step);
  json.field("step_measured_us", cost.measured_per_step);
}

void write_rank(Json& json, const RankSummary& rank, bool is_recording) {
  json.field("rank", rank.rank);
  json.field("host", if_known(rank.processes.front().process.host));
  json.field("pid", rank.processes.front().process.pid);
  json.field("recorded_us", rank.recorded);
  json.field("operator_us", rank.in_operators);
  json.field("outside_us",
             rank.in_operators ? std::optional(rank.recorded - *rank.in_operators) : std::nullopt);
  json.field("spans", rank.spans);
  json.field("process_count", rank.process_count);
  json.field("thread_count", rank.thread_count);
  json.field("typical_gpu_steps", rank.has_gpu_data ? std::optional(rank.typical_gpu_steps) : std::nullopt);
  json.field("compilation_count", rank.compiling.totals.count);
  json.field("compilation_us", rank.compiling.totals.total);
  json.field("recompilation_count", rank.compiling.totals.recompilations);
  json.field("recompilation_us", rank.compiling.totals.recompiling);
  json.key("profiler_cost");
  is_recording ? json.object([&] { write_own_cost(json, rank.own_cost); }) : json.value(std::nullopt);
  json.key("loop");
  rank.loop ? json.object([&] { write_loop(json, *rank.loop); }) : json.value(std::nullopt);
}

void write_window(Json& json, const RankSummary& /*rank*/, const WindowRow& window) {
  json.field("first_step", window.first_step);
  json.field("last_step", window.last_step);
  json.field("dur_us", window.length);
}

void write_step(Json& json, const RankSummary& rank, const StepRow& step) {
  json.field("index", step.index);
  json.field("dur_us", step.length);
  json.field("recorded", step.recorded);
  json.field("warmup", step.warmup);
  json.field("kind", step.kind);
  json.field("gap_us", step.gap_before);
  json.field("cpu_us", step.on_cpu);
  json.field("waiting_us",
             step.on_cpu && step.length ? std::optional(*step.length - *step.on_cpu) : std::nullopt);
  if (!step.ranges) return json.field("ranges", std::nullopt);
  json.array("ranges", [&] {
    for (const StepRange& range : *step.ranges) {
      json.object([&] {
        json.field("name", rank.loop->range_names.at(range.name));
        json.field("count", range.calls);
        json.field("total_us", range.total);
      });
    }
  });
}

void write_thread(Json& json, const ThreadTotals& thread) {
  json.field("tid", thread.tid);
  json.field("name", if_known(thread.name));
  json.field("spans", thread.spans);
  json.field("operator_us", thread.in_operators);
  json.field("outside_us", thread.outside_operators);
  json.field("open_spans", thread.open_spans);
}

void write_process(Json& json, const RankSummary& rank, const ProcessSummary& row) {
  json.field("host", if_known(row.process.host));
  json.field("pid", row.process.pid);
  json.field("command", if_known(row.process.command));
  json.field("main", &row == rank.processes.data());
  json.field("finished", row.process.finished);
  const ProcessState& state = row.process.state;
  json.field("running",
             state.is(ProcessState::Kind::kUnknown) ? std::nullopt : std::optional(row.process.running()));
  json.field("state", std::string_view(state.name()));
  json.field("exit_status", state.exit_status);
  json.field("ending", state.ending());
  json.array("open_spans", [&] {
    for (const ThreadTotals& thread : row.threads) {
      for (const std::string& name : thread.open_spans) json.value(name);
    }
  });
  json.array("threads", [&] {
    for (const ThreadTotals& thread : row.threads) json.object([&] { write_thread(json, thread); });
  });
}

void write_operator(Json& json, const RankSummary& rank, const OperatorTotals& row) {
  json.field("name", row.name.text);
  json.field("kind", row.name.kind == SpanKind::kRange ? "range" : "operator");
  json.field("count", row.count);
  json.field("total_us", row.total);
  json.field("self_us", row.self);
  json.field("cpu_us", row.on_cpu);
  json.field("waiting_us", row.waiting);
  const bool typical = rank.loop && rank.loop->typical_steps > 0;
  json.field("step_count", typical ? std::optional(static_cast<double>(row.count_in_steps) /
                                                   static_cast<double>(rank.loop->typical_steps))
                                   : std::nullopt);
  json.field("step_self_us", typical ? rank.loop->per_step(row.self_in_steps) : std::nullopt);
  json.field("device_us", rank.has_gpu_data ? std::optional(row.device.own) : std::nullopt);
  json.field("inclusive_device_us", rank.has_gpu_data ? std::optional(row.device.inclusive) : std::nullopt);
  json.field("step_device_us", rank.per_gpu_step(row.device.own_in_steps));
  json.field("flops", row.flops);
}

void write_finding(Json& json, const Finding& finding) {
  json.field("id", finding.id);
  json.field("title", finding.title);
  json.field("evidence", finding.evidence);
  json.field("fix", finding.fix);
  json.field("recoverable_us", finding.recoverable);
  json.field("step_recoverable_us", finding.recoverable_per_step);
  json.field("rank", finding.rank);
  json.field("other_ranks", finding.other_ranks);
  json.field("step", finding.step);
  const Frame frame = finding.line.value_or(Frame());
  json.field("file", if_known(frame.file));
  json.field("line", frame.line > 0 ? std::optional(frame.line) : std::nullopt);
  json.field("function", if_known(frame.function));
}

void write_trace_file(Json& json, const std::optional<TraceFile>& trace) {
  json.key("trace");
  if (!trace) return json.value(std::nullopt);
  json.object([&] {
    json.field("file", trace->path);
    json.field("bytes", trace->bytes);
    json.field("embedded", trace->embedded);
  });
}

void write_head(Json& json, const Summary& summary) {
  json.field("schema", 1);
  json.field("title", summary.title);
  json.field("run", summary.run);
  json.field("command", if_known(summary.command));
  json.field("schedule", if_known(summary.schedule));
  const time_t started = std::chrono::floor<std::chrono::seconds>(summary.started).count();
  json.field("started", fmt::format("{:%FT%TZ}", fmt::gmtime(started)));
}

// Nothing but arrays, whose rows each depend on one rank alone.
void write_tables(Json& json, const Summary& summary) {
  const bool is_recording = summary.is_recording;
  json.array("ranks", [&] {
    for (const RankSummary& rank : summary.ranks) json.object([&] { write_rank(json, rank, is_recording); });
  });
  table(json, "windows", summary, &RankSummary::windows, write_window);
  table(json, "processes", summary, &RankSummary::processes, write_process);
  table(json, "steps", summary, &RankSummary::steps, write_step);
  table(json, "ops", summary, &RankSummary::operators, write_operator);
  table(json, "kernels", summary, &RankSummary::kernels, write_kernel);
  table(json, "transfers", summary, &RankSummary::transfers, write_transfer);
  table(json, "devices", summary, &RankSummary::devices, write_device);
  write_code(json, summary);
  write_flops(json, summary);
  write_memory(json, summary);
  write_compiling(json, summary);
}

void write_tail(Json& json, const Summary& summary) {
  write_ranks(json, summary);
  json.array("findings", [&] {
    for (const Finding& finding : summary.findings) json.object([&] { write_finding(json, finding); });
  });
  json.field("notices", summary.notices);
  json.field("lost_events", summary.lost_events);
  write_trace_file(json, summary.trace);
}

std::string members_of(const Summary& summary, void (*write)(Json&, const Summary&)) {
  Json json;
  json.object([&] { write(json, summary); });
  const std::string text = json.text();
  return text.substr(1, text.size() - 2);
}

}  // namespace

std::string summary_json(const Summary& summary) {
  return fmt::format("{{{},{},{}}}\n", members_of(summary, write_head), members_of(summary, write_tables),
                     members_of(summary, write_tail));
}

void SummaryFile::add_latest_rank(Summary& summary) {
  Summary one{.is_recording = summary.is_recording, .started = summary.started};
  one.ranks.push_back(std::move(summary.ranks.back()));
  Json json([&](std::string_view table, std::string_view rows) { tables_.add(table, rows); });
  json.object([&] { write_tables(json, one); });
  summary.ranks.back() = std::move(one.ranks.back());
}

void SummaryFile::commit(const Summary& summary) const {
  const AtomicFile file(folder_ / "summary.json");
  file.append("{" + members_of(summary, write_head) + ",");
  for (const std::string& name : tables_.names()) {
    file.append(json_string(name) + ":[");
    tables_.read(name, [&](std::string_view rows) { file.append(rows); });
    file.append("],");
  }
  file.append(members_of(summary, write_tail) + "}\n");
  file.commit();
}

}  // namespace torchprof
