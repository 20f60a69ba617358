#include "report/diff/comparison.h"

#include <fmt/format.h>

#include <cmath>

#include "report/analyse/host/steps.h"
#include "report/io/readable.h"

namespace torchprof {
namespace {

constexpr size_t kMaxRows = 10;
constexpr size_t kEnoughSteps = 10;
constexpr size_t kMinSteps = 3;
constexpr double kNoiseOfFewSteps = 0.25;
// Two processes differ by this much on a quiet machine, with the layout of their memory.
constexpr double kNoiseOfProcesses = 0.02;
constexpr size_t kMinWitnesses = 5;
constexpr double kMaxMachineFactor = 1.5;

// Where the median may truly be. Neighbouring steps are alike, so four count as one. With few steps, the
// quartiles.
std::pair<double, double> bounds_of_median(const std::vector<Nanos>& sorted) {
  const auto count = static_cast<double>(sorted.size());
  const auto outside = static_cast<size_t>(std::max(count / 2 - 1.96 * std::sqrt(count), count / 4));
  const double margin = 1 + (sorted.size() < kMinSteps ? kNoiseOfFewSteps : kNoiseOfProcesses) / 2;
  return {static_cast<double>(sorted[outside].count()) / margin,
          std::max(static_cast<double>(sorted[sorted.size() - 1 - outside].count()), 1.0) * margin};
}

// A busy or throttled host slows all operators alike, though their calls and inputs are the same.
double machine_factor(const Side& before, const Side& after) {
  std::map<std::string, const Item*> earlier;
  for (const Item& item : before.operators) earlier[item.name] = &item;
  std::vector<double> ratios;
  for (const Item& item : after.operators) {
    const Item* same = earlier[item.name];
    if (same != nullptr && !item.work.empty() && item.work == same->work && item.calls == same->calls &&
        same->time > Nanos() && item.time > Nanos())
      ratios.push_back(share_of(item.time, same->time));
  }
  if (before.has_gpu_data || after.has_gpu_data ||
      ratios.size() < std::max(kMinWitnesses, after.operators.size() / 4))
    return 1;
  std::ranges::sort(ratios);
  return std::clamp(ratios[ratios.size() / 2], 1 / kMaxMachineFactor, kMaxMachineFactor);
}

std::vector<Nanos> all_lengths(const KindOfStep& kind) {
  std::vector<Nanos> lengths;
  std::ranges::merge(kind.recorded, kind.timed, std::back_inserter(lengths));
  return lengths;
}

std::optional<StepChange> compare_kinds(const KindOfStep& before, const KindOfStep& after, double machine,
                                        std::vector<std::string>& notices) {
  const size_t timed = std::min(before.timed.size(), after.timed.size());
  const size_t recorded = std::min(before.recorded.size(), after.recorded.size());
  auto [a, b] = timed >= kEnoughSteps || timed > recorded ? std::pair(before.timed, after.timed)
                                                          : std::pair(before.recorded, after.recorded);
  if (timed + recorded == 0) {
    std::tie(a, b) = std::pair(all_lengths(before), all_lengths(after));
    if (a.empty() || b.empty()) return std::nullopt;
    notices.push_back(
        fmt::format("Steps of {} were recorded in one run and only timed in the other, so one side has the "
                    "profiler's cost.",
                    after.name));
  }
  const auto [least_a, most_a] = bounds_of_median(a);
  const auto [least_b, most_b] = bounds_of_median(b);
  return StepChange{{after.name, percentile(a, 50), percentile(b, 50), static_cast<double>(a.size()),
                     static_cast<double>(b.size())},
                    least_b / (most_a * std::max(machine, 1.0)) - 1,
                    1 - most_b / (std::max(least_a, 1.0) * std::min(machine, 1.0))};
}

// Lines are paired by their work first, since an edit moves the lines below it.
std::vector<Change> pair_items(const std::vector<Item>& before, const std::vector<Item>& after,
                               bool by_work) {
  std::map<std::string, Change> changes;
  for (const Item& item : after) {
    changes[item.name].after += item.time;
    changes[item.name].calls_after += item.calls;
  }
  std::map<std::string, std::array<std::vector<const Item*>, 2>> alike;
  for (const Item& item : before) alike[item.work][0].push_back(&item);
  for (const Item& item : after) alike[item.work][1].push_back(&item);
  const auto in_order_of_lines = [](const Item* item) { return std::pair(item->name.size(), item->name); };
  for (auto& [work, sides] : alike) {
    for (std::vector<const Item*>& side : sides) std::ranges::sort(side, {}, in_order_of_lines);
    for (size_t i = 0; i < sides[0].size(); ++i) {
      Change& change = changes[sides[by_work && sides[0].size() == sides[1].size() ? 1 : 0][i]->name];
      change.before += sides[0][i]->time;
      change.calls_before += sides[0][i]->calls;
    }
  }
  std::vector<Change> rows;
  for (auto& [name, change] : changes) {
    change.name = name;
    if (change.before + change.after > Nanos()) rows.push_back(change);
  }
  return rows;
}

void add_table(std::string title, std::vector<Change> rows, Comparison& comparison) {
  if (rows.empty()) return;
  std::ranges::stable_sort(rows, std::greater(),
                           [](const Change& row) { return std::chrono::abs(row.growth()); });
  if (rows.size() > kMaxRows + 1) {
    Change rest{fmt::format("({} others)", rows.size() - kMaxRows)};
    for (; rows.size() > kMaxRows; rows.pop_back()) {
      rest.before += rows.back().before;
      rest.after += rows.back().after;
      rest.calls_before += rows.back().calls_before;
      rest.calls_after += rows.back().calls_after;
    }
    rows.push_back(rest);
  }
  comparison.tables.push_back({std::move(title), std::move(rows)});
}

void add_tables(const Side& before, const Side& after, Comparison& comparison) {
  const std::string basis = after.has_steps ? ", per step" : "";
  add_table("Operators' self time" + basis, pair_items(before.operators, after.operators, false), comparison);
  if (before.has_gpu_data != after.has_gpu_data) {
    comparison.notices.emplace_back("Only one run has GPU data, so kernels and lines are not compared.");
    return;
  }
  if (!before.kernels.empty() && !after.kernels.empty())
    add_table("Kernels and copies" + basis, pair_items(before.kernels, after.kernels, false), comparison);
  if (!before.lines.empty() && !after.lines.empty())
    add_table((after.has_gpu_data ? "Lines' device time" : "Lines' operator time") + basis,
              pair_items(before.lines, after.lines, true), comparison);
}

// Where one has more findings with an id than the other, its smallest are the extra ones.
std::vector<Finding> extra_findings(const Side& in, const Side& other) {
  std::map<std::string, int> unmatched;
  for (const Finding& finding : other.findings) ++unmatched[finding.id];
  std::vector<Finding> extra;
  std::ranges::copy_if(in.findings, std::back_inserter(extra),
                       [&](const Finding& finding) { return unmatched[finding.id]-- <= 0; });
  return extra;
}

std::string verdict_on(const StepChange& step, bool has_steps) {
  const std::string what = has_steps ? "A step" : "The whole recording";
  const std::string times =
      fmt::format("{} in A and {} in B", readable_time(step.before), readable_time(step.after));
  if (step.surely_slower <= 0 && step.surely_faster <= 0)
    return fmt::format("{} takes {}: any change is within the noise.", what, times);
  return fmt::format("{} takes {}: {:.1f}% {} time.", what, times,
                     100 * std::abs(share_of(step.growth(), step.before)),
                     step.surely_slower > 0 ? "more" : "less");
}

}  // namespace

Comparison compare(const Side& before, const Side& after) {
  if (before.has_steps != after.has_steps)
    throw std::runtime_error(fmt::format("{} has no steps, and {} has; TORCHPROF_STEP says what marks one",
                                         before.has_steps ? "B" : "A", before.has_steps ? "A" : "B"));
  Comparison comparison{.before = before.name,
                        .after = after.name,
                        .new_findings = extra_findings(after, before),
                        .fixed_findings = extra_findings(before, after)};
  std::vector<std::string>& notices = comparison.notices;
  const bool lone = before.kinds.size() == 1 && after.kinds.size() == 1;
  const bool comparable =
      before.has_items && after.has_items && (lone || before.kinds[0].name == after.kinds[0].name);
  const double machine = comparable ? machine_factor(before, after) : 1;
  for (const KindOfStep& kind : after.kinds) {
    const auto same =
        lone ? before.kinds.begin() : std::ranges::find(before.kinds, kind.name, &KindOfStep::name);
    if (same == before.kinds.end()) {
      notices.push_back(fmt::format("Only B has steps of {}.", kind.name));
    } else if (std::optional<StepChange> change = compare_kinds(*same, kind, machine, notices)) {
      comparison.steps.push_back(std::move(*change));
    }
  }
  for (const KindOfStep& kind : before.kinds) {
    if (!lone && std::ranges::count(after.kinds, kind.name, &KindOfStep::name) == 0)
      notices.push_back(fmt::format("Only A has steps of {}.", kind.name));
  }
  if (comparison.steps.empty())
    throw std::runtime_error(fmt::format("the runs have no kind of step in common: A is mostly {}, and B {}",
                                         before.kinds[0].name, after.kinds[0].name));
  comparison.verdict = verdict_on(comparison.steps.front(), after.has_steps);

  if (comparable) add_tables(before, after, comparison);
  if (!comparable)
    notices.emplace_back(
        "Operators, kernels and lines are not compared: that needs recorded steps of one main kind in both "
        "runs.");
  if (std::abs(machine - 1) > kNoiseOfProcesses) {
    notices.push_back(fmt::format(
        "Operators with the same calls and inputs typically take {:.0f}% {} time in B, as on a {} machine. "
        "That much is taken for noise.",
        100 * std::abs(machine - 1), machine > 1 ? "more" : "less", machine > 1 ? "busier" : "quieter"));
  }
  if (before.settings != after.settings)
    notices.emplace_back(
        "SHAPES, STACK, MEMORY or CUDA differ between the runs, and so does the profiler's cost.");
  if (before.ranks > 1 || after.ranks > 1)
    notices.push_back(
        fmt::format("Times are of rank {} of A's {} and rank {} of B's {}; findings are of all.", before.rank,
                    before.ranks, after.rank, after.ranks));
  return comparison;
}

}  // namespace torchprof
