#include "report/diff/run_stats.h"

#include <fmt/format.h>

#include <set>

#include "collector/base/text.h"
#include "report/model/kernel_names.h"
#include "report/pipeline/pipeline.h"

namespace torchprof {
namespace {

// Of a total over the typical steps if there are any, else over the windows.
struct PerStep {
  int64_t steps;

  [[nodiscard]] Nanos time(Nanos in_steps, Nanos in_all) const {
    return steps > 0 ? in_steps / steps : in_all;
  }
  [[nodiscard]] double calls(uint64_t in_steps, uint64_t in_all) const {
    return steps > 0 ? static_cast<double>(in_steps) / static_cast<double>(steps)
                     : static_cast<double>(in_all);
  }
};

void add_kinds(const RankSummary& rank, Side& side) {
  if (rank.loop) {
    for (const StepKind& kind : rank.loop->kinds) side.kinds.push_back({kind.name});
  }
  for (const StepRow& step : rank.steps) {
    KindOfStep& kind = side.kinds[step.kind];
    if (step.length && (!step.warmup || rank.loop->kinds[step.kind].steps == 0))
      (step.recorded ? kind.recorded : kind.timed).push_back(*step.length);
  }
  for (KindOfStep& kind : side.kinds) {
    std::ranges::sort(kind.recorded);
    std::ranges::sort(kind.timed);
  }
  side.has_steps = !side.kinds.empty() && side.kinds[0].recorded.size() + side.kinds[0].timed.size() > 0;
  if (!side.has_steps) side.kinds = {{"the whole recording", {rank.recorded}}};
}

// For each operator, the mean number of bytes that a call is given, roughly.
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
  for (const Track& track : profile.main().tracks) {
    for (const Span& span : track.spans) {
      if (span.inputs == InputsIndex::kNone || !begins_in(times, span)) continue;
      totals[span.name].first += bytes[static_cast<size_t>(span.inputs)];
      ++totals[span.name].second;
    }
  }
  std::map<std::string, std::string> sizes;
  for (const auto& [name, total] : totals)
    sizes[profile.names[name].text] = fmt::format("{:.3g}", total.first / total.second);
  return sizes;
}

void add_operators(const Profile& profile, const RankSummary& rank, PerStep per_step, Side& side) {
  std::map<std::string, std::string> sizes =
      input_sizes(profile, per_step.steps > 0 ? rank.loop->typical : profile.main().windows);
  for (const OperatorTotals& row : rank.operators) {
    if (row.name.kind != SpanKind::kOperator) continue;
    side.operators.push_back({row.name.text, per_step.time(row.self_in_steps, row.self),
                              per_step.calls(row.count_in_steps, row.count), sizes[row.name.text]});
  }
  const Nanos outside = rank.recorded - rank.in_operators.value_or(Nanos());
  side.operators.push_back(
      {"(outside any operator)", per_step.time(rank.loop ? rank.loop->outside_operators : Nanos(), outside)});
}

void add_kernels(const RankSummary& rank, PerStep per_step, Side& side) {
  for (const std::vector<WorkTotals>* rows : {&rank.kernels, &rank.transfers}) {
    for (const WorkTotals& row : *rows)
      side.kernels.push_back({short_kernel_name(row.name), per_step.time(row.total_in_steps, row.total),
                              per_step.calls(row.count_in_steps, row.count)});
  }
}

void add_lines(const RankSummary& rank, PerStep per_step, Side& side) {
  for (const LineRow& row : rank.code.lines) {
    const Passes& in_steps = row.cost.in_steps;
    const Passes& in_all = row.cost.recorded;
    std::set<std::string> operators;
    for (const LineOperator& each : row.operators) {
      if (!each.backward && row.operator_names == row.operators.size()) operators.insert(each.name);
    }
    side.lines.push_back(
        {fmt::format("{}:{} in {}", base_name(row.frame.file), row.frame.line, row.frame.function),
         rank.has_gpu_data ? per_step.time(in_steps.device(), in_all.device())
                           : per_step.time(in_steps.host(), in_all.host()),
         per_step.calls(in_steps.forward.count, in_all.forward.count),
         fmt::format("{} {}", row.frame.function, fmt::join(operators, " "))});
  }
}

void add_figures(const Profile& profile, const RankSummary& rank, Side& side) {
  side.rank = rank.rank;
  side.has_gpu_data = rank.has_gpu_data;
  add_kinds(rank, side);
  const PerStep on_host{side.has_steps ? rank.loop->typical_steps : 0};
  const PerStep on_device{side.has_steps ? rank.typical_gpu_steps : 0};
  side.has_items = !side.has_steps || on_host.steps > 0;
  if (!side.has_items) return;
  add_operators(profile, rank, on_host, side);
  if (rank.has_gpu_data && side.has_steps && on_device.steps == 0) return;
  add_kernels(rank, on_device, side);
  add_lines(rank, rank.has_gpu_data ? on_device : on_host, side);
}

}  // namespace

Side describe_side(const Source& source) {
  const Settings& settings = source.settings;
  Side side{.name = source.name,
            .ranks = source.ranks.size(),
            .settings =
                fmt::format("{} {} {} {}", settings.shapes, settings.stack, settings.memory, settings.cuda)};
  Summary summary = start_summary(source);
  for (size_t position = 0; position < source.ranks.size(); ++position) {
    const Profile profile = load_with_folded_names(source, position);
    add_rank(profile, attribute(profile), Purpose::kComparison, summary);
    if (summary.ranks.size() == 1) add_figures(profile, summary.ranks.front(), side);
  }
  finish_summary(summary);
  side.findings = std::move(summary.findings);
  return side;
}

}  // namespace torchprof
