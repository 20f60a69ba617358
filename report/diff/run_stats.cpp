#include "report/diff/run_stats.h"

#include <fmt/format.h>

#include <set>

#include "collector/base/text.h"
#include "report/diff/step_change.h"
#include "report/io/readable.h"
#include "report/model/kernel_names.h"
#include "report/pipeline/pipeline.h"

namespace torchprof {
namespace {

// Averages a total over the typical steps. If there are none, uses the total over the whole recording.
struct PerStep {
  int64_t steps;

  [[nodiscard]] Nanos time(Nanos in_steps, Nanos overall) const {
    return steps > 0 ? in_steps / steps : overall;
  }
  [[nodiscard]] double calls(uint64_t in_steps, uint64_t overall) const {
    return steps > 0 ? static_cast<double>(in_steps) / static_cast<double>(steps)
                     : static_cast<double>(overall);
  }
};

void add_kinds(const RankSummary& rank, RunStats& run) {
  if (rank.loop) {
    for (const StepKind& kind : rank.loop->kinds) run.kinds.push_back({kind.name});
  }
  Nanos gaps{};
  Nanos steps{};
  for (const StepRow& step : rank.steps) {
    StepLengths& kind = run.kinds[step.kind];
    const bool observed = step.overhead == Overhead::kRecording;
    if (step.length && (!step.warmup || rank.loop->kinds[step.kind].steps == 0))
      (observed ? kind.recorded : kind.timed).push_back(*step.length);
    if (step.length && !step.warmup)
      (observed ? run.all_steps.recorded : run.all_steps.timed).push_back(*step.length);
    if (!step.length || !step.gap_before || step.warmup || step.kind != 0) continue;
    (observed ? run.with_gaps.recorded : run.with_gaps.timed).push_back(*step.length + *step.gap_before);
    // When an optimizer marks the steps, the only time between them is validation.
    if (rank.loop->source != "optimizer") gaps += *step.gap_before;
    steps += *step.length;
  }
  run.has_gaps = share_of(gaps, steps) > kProcessNoise;
  run.has_steps = !run.kinds.empty() && run.kinds[0].recorded.size() + run.kinds[0].timed.size() > 0;
  if (!run.has_steps) run.kinds = {{"the whole recording", {rank.recorded}}};
}

// Returns the mean input size of each operator in bytes, rounded to three significant digits.
std::map<std::string, std::string> input_sizes(const Profile& profile, const IntervalSet& times) {
  std::vector<double> bytes(profile.inputs.size());
  for (uint32_t i = 0; i < bytes.size(); ++i) {
    for (const Input& input : profile.inputs[InputsIndex{i}]) {
      for (const TensorShape& tensor : input.tensors) {
        double count = element_size(tensor.dtype);
        for (const int64_t size : tensor.sizes) count *= static_cast<double>(size);
        bytes[i] += count;
      }
    }
  }
  std::map<NameIndex, std::pair<double, double>> totals;
  each_span(profile.main(), [&](const Span& span) {
    if (span.inputs == InputsIndex::kNone || !begins_in(times, span)) return;
    totals[span.name].first += bytes[static_cast<size_t>(span.inputs)];
    ++totals[span.name].second;
  });
  std::map<std::string, std::string> sizes;
  for (const auto& [name, total] : totals)
    sizes[profile.names[name].text] = fmt::format("{:.3g}", total.first / total.second);
  return sizes;
}

void add_operators(const Profile& profile, const RankSummary& rank, PerStep per_step, RunStats& run) {
  std::map<std::string, std::string> sizes =
      input_sizes(profile, per_step.steps > 0 ? rank.loop->typical : profile.main().windows);
  for (const OperatorTotals& row : rank.operators) {
    if (row.name.kind != SpanKind::kOperator) continue;
    run.operators.push_back({row.name.text, per_step.time(row.self_in_steps, row.self),
                             per_step.calls(row.count_in_steps, row.count), sizes[row.name.text]});
  }
  const Nanos outside = rank.recorded - rank.in_operators.value_or(Nanos());
  run.operators.push_back(
      {"(outside any operator)", per_step.time(rank.loop ? rank.loop->outside_operators : Nanos(), outside)});
}

void add_kernels(const RankSummary& rank, PerStep per_step, RunStats& run) {
  for (const std::vector<WorkTotals>* rows : {&rank.kernels, &rank.transfers}) {
    for (const WorkTotals& row : *rows)
      run.kernels.push_back({short_kernel_name(row.name), per_step.time(row.total_in_steps, row.total),
                             per_step.calls(row.count_in_steps, row.count)});
  }
}

void add_lines(const RankSummary& rank, PerStep per_step, RunStats& run) {
  for (const LineRow& row : rank.code.lines) {
    const Passes& in_steps = row.cost.in_steps;
    const Passes& overall = row.cost.recorded;
    std::set<std::string> operators;
    for (const LineOperator& each : row.operators) {
      if (!each.backward && row.operator_names == row.operators.size()) operators.insert(each.name);
    }
    run.lines.push_back(
        {fmt::format("{}:{} in {}", base_name(row.frame.file), row.frame.line, row.frame.function),
         rank.has_gpu_data ? per_step.time(in_steps.device(), overall.device())
                           : per_step.time(in_steps.host(), overall.host()),
         per_step.calls(in_steps.forward.count, overall.forward.count),
         fmt::format("{} {}", row.frame.function, fmt::join(operators, " "))});
  }
}

void add_rank_stats(const Profile& profile, const RankSummary& rank, RunStats& run) {
  run.rank = rank.rank;
  run.has_gpu_data = rank.has_gpu_data;
  add_kinds(rank, run);
  const PerStep on_host{run.has_steps ? rank.loop->typical_steps : 0};
  const PerStep on_device{run.has_steps ? rank.typical_gpu_steps : 0};
  run.has_items = !run.has_steps || on_host.steps > 0;
  if (!run.has_items) return;
  add_operators(profile, rank, on_host, run);
  if (rank.has_gpu_data && run.has_steps && on_device.steps == 0) return;
  add_kernels(rank, on_device, run);
  add_lines(rank, rank.has_gpu_data ? on_device : on_host, run);
}

}  // namespace

RunStats run_stats_of(const Source& source) {
  const Settings& settings = source.settings;
  RunStats run{.name = source.name,
               .ranks = source.ranks.size(),
               .settings = fmt::format("{} {} {} {}", settings.shapes, settings.stack, settings.memory,
                                       static_cast<int>(settings.cuda))};
  Summary summary = start_summary(source, source.settings);
  for (size_t position = 0; position < source.ranks.size(); ++position) {
    const Profile profile = load_with_folded_names(source, position);
    add_rank(profile, attribute(profile), Purpose::kComparison, summary);
    if (summary.ranks.size() == 1) add_rank_stats(profile, summary.ranks.front(), run);
  }
  finish_summary(summary);
  run.findings = std::move(summary.findings);
  return run;
}

}  // namespace torchprof
