// The tables of ranks, windows, processes, steps and operators.
#include "report/tables/table.h"

namespace torchprof {
namespace {

std::string_view name_of(Overhead overhead) {
  constexpr auto kNames = std::to_array<std::string_view>({"none", "gpu_tracing", "recording"});
  return kNames[static_cast<size_t>(overhead)];
}

void write_parts(RowWriter& out, const std::optional<StepParts>& parts) {
  std::vector<std::pair<std::string_view, Nanos>> rows;
  for (size_t i = 0; parts && i < parts->size(); ++i) rows.emplace_back(kStepPartNames[i], (*parts)[i]);
  out.list("parts", rows, [](RowWriter& out, const auto& part) {
    out.field("name", part.first);
    out.field("step_us", part.second);
  });
}

void write_loop(RowWriter& out, const LoopFigures& loop, const std::optional<StepParts>& parts) {
  const StepKind& main_kind = loop.kinds.front();
  out.field("source", loop.source);
  out.field("marker", loop.marker);
  out.field("explanation", loop.explanation);
  out.field("steps", loop.steps);
  out.field("warmup_steps", loop.warmup_steps);
  out.field("recorded_steps", loop.recorded_steps);
  out.field("typical_steps", loop.typical_steps);
  out.field("startup_us", loop.startup);
  out.field("between_steps_us", loop.between_steps);
  out.field("headline_steps", main_kind.basis_steps);
  out.field("headline_overhead", name_of(main_kind.basis));
  out.field("mean_us", main_kind.mean);
  out.field("median_us", main_kind.median);
  out.field("p90_us", main_kind.p90);
  out.field("p99_us", main_kind.p99);
  out.field("max_us", loop.longest);
  out.field("slowest_step", loop.slowest_step);
  out.field("cpu_us", loop.on_cpu);
  out.field("waiting_us", loop.waiting);
  out.field("gpu_lead_us", loop.gpu_lead);
  out.field("operator_us", loop.per_step(loop.in_operators));
  out.field("outside_us", loop.per_step(loop.outside_operators));
  write_parts(out, parts);
  out.list("kinds", loop.kinds, [](RowWriter& out, const StepKind& kind) {
    out.field("name", kind.name);
    out.field("steps", kind.steps);
    out.field("typical_steps", kind.typical_steps);
    out.field("mean_us", kind.mean);
    out.field("median_us", kind.median);
    out.field("p90_us", kind.p90);
  });
}

void write_own_cost(RowWriter& out, const OwnCost& cost) {
  out.field("estimated_us", cost.estimated);
  out.field("step_estimated_us", cost.estimated_per_step);
  out.field("step_measured_us", cost.measured_per_step);
  out.field("step_us", cost.per_step);
  out.field("measured", cost.is_measured);
  out.field("in_mean_us", cost.in_mean);
  out.field("advice", if_known(cost.advice));
}

void write_rank(RowWriter& out, const RankSummary& rank) {
  out.field("host", if_known(rank.processes.front().process.host));
  out.field("pid", rank.processes.front().process.pid);
  out.field("recorded_us", rank.recorded);
  out.field("operator_us", rank.in_operators);
  out.field("outside_us",
            rank.in_operators ? std::optional(rank.recorded - *rank.in_operators) : std::nullopt);
  out.field("spans", rank.spans);
  out.field("process_count", rank.process_count);
  out.field("thread_count", rank.thread_count);
  out.field("typical_gpu_steps", known_if(rank.has_gpu_data, rank.typical_gpu_steps));
  out.field("compilation_count", rank.compiling.totals.count);
  out.field("compilation_us", rank.compiling.totals.total);
  out.field("recompilation_count", rank.compiling.totals.recompilations);
  out.field("recompilation_us", rank.compiling.totals.recompiling);
  write_account(out, rank);
  out.object("profiler_cost", rank.is_recording, [&](RowWriter& out) { write_own_cost(out, rank.own_cost); });
  out.object("loop", rank.loop.has_value(),
             [&](RowWriter& out) { write_loop(out, *rank.loop, rank.step_parts); });
}

void write_window(RowWriter& out, const RankSummary& /*rank*/, const WindowRow& window) {
  out.field("first_step", window.first_step);
  out.field("last_step", window.last_step);
  out.field("dur_us", window.length);
}

void write_step(RowWriter& out, const RankSummary& rank, const StepRow& step) {
  out.field("index", step.index);
  out.field("dur_us", step.length);
  out.field("host_us", step.host_length);
  out.field("estimated", step.time.estimated);
  out.field("overhead", name_of(step.overhead));
  out.field("recorded", step.recorded);
  out.field("warmup", step.warmup);
  out.field("kind", step.kind);
  out.field("gap_us", step.gap_before);
  out.field("cpu_us", step.on_cpu);
  out.field("waiting_us",
            step.on_cpu && step.host_length ? std::optional(*step.host_length - *step.on_cpu) : std::nullopt);
  out.object("batch", step.batch != nullptr, [&](RowWriter& out) {
    out.field("prefill_sequences", step.batch->prefill_sequences);
    out.field("prefill_tokens", step.batch->prefill_tokens);
    out.field("decode_tokens", step.batch->decode_tokens);
  });
  if (!step.ranges) return out.field("ranges", std::nullopt);
  out.list("ranges", *step.ranges, [&](RowWriter& out, const StepRange& range) {
    out.field("name", rank.loop->range_names.at(range.name));
    out.field("count", range.calls);
    out.field("total_us", range.total);
  });
}

void write_thread(RowWriter& out, const ThreadTotals& thread) {
  out.field("tid", thread.tid);
  out.field("name", if_known(thread.name));
  out.field("spans", thread.spans);
  out.field("operator_us", thread.in_operators);
  out.field("outside_us", thread.outside_operators);
  out.field("open_spans", thread.open_spans);
}

void write_process(RowWriter& out, const RankSummary& rank, const ProcessSummary& row) {
  out.field("host", if_known(row.process.host));
  out.field("pid", row.process.pid);
  out.field("command", if_known(row.process.command));
  out.field("main", &row == rank.processes.data());
  out.field("finished", row.process.finished);
  const ProcessState& state = row.process.state;
  out.field("running",
            state.is(ProcessState::Kind::kUnknown) ? std::nullopt : std::optional(row.process.running()));
  out.field("state", std::string_view(state.name()));
  out.field("exit_status", state.exit_status);
  out.field("ending", state.ending());
  std::vector<std::string> open_spans;
  for (const ThreadTotals& thread : row.threads)
    std::ranges::copy(thread.open_spans, std::back_inserter(open_spans));
  out.field("open_spans", open_spans);
  out.list("threads", row.threads, write_thread);
}

void write_operator(RowWriter& out, const RankSummary& rank, const OperatorTotals& row) {
  out.field("name", row.name.text);
  out.field("kind", row.name.kind == SpanKind::kRange ? "range" : "operator");
  out.field("count", row.count);
  out.field("total_us", row.total);
  out.field("self_us", row.self);
  out.field("cpu_us", row.on_cpu);
  out.field("waiting_us", row.waiting);
  const int64_t steps = rank.typical_steps();
  const double calls_per_step =
      static_cast<double>(row.count_in_steps) / static_cast<double>(std::max<int64_t>(steps, 1));
  out.field("step_count", known_if(steps > 0, calls_per_step));
  out.field("step_self_us", steps > 0 ? rank.loop->per_step(row.self_in_steps) : std::nullopt);
  out.field("device_us", known_if(rank.has_gpu_data, row.device.own));
  out.field("inclusive_device_us", known_if(rank.has_gpu_data, row.device.inclusive));
  out.field("step_device_us", rank.per_gpu_step(row.device.own_in_steps));
  out.field("flops", row.flops);
}

}  // namespace

RankTables host_tables() {
  return {one_row_per_rank("ranks", write_rank), table("windows", write_window, &RankSummary::windows),
          table("processes", write_process, &RankSummary::processes),
          table("steps", write_step, &RankSummary::steps),
          table("ops", write_operator, &RankSummary::operators)};
}

}  // namespace torchprof
