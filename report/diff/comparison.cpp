#include "report/diff/comparison.h"

#include <fmt/format.h>

#include <cmath>

#include "report/io/readable.h"

namespace torchprof {
namespace {

constexpr size_t kMaxRows = 10;
constexpr size_t kEnoughSteps = 10;
constexpr size_t kMinUnchangedOperators = 5;
constexpr double kMaxMachineFactor = 1.5;

// A busy or throttled host slows all operators alike. Estimates that factor as the median B/A time ratio of
// operators with unchanged calls and inputs. Returns 1 if there are too few, or if either run has GPU data.
double machine_factor(const RunStats& before, const RunStats& after) {
  std::map<std::string, const Item*> earlier;
  for (const Item& item : before.operators) earlier[item.name] = &item;
  std::vector<double> ratios;
  for (const Item& item : after.operators) {
    const Item* same = earlier[item.name];
    if (same != nullptr && !item.signature.empty() && item.signature == same->signature &&
        item.calls == same->calls && same->time > Nanos() && item.time > Nanos())
      ratios.push_back(share_of(item.time, same->time));
  }
  if (before.has_gpu_data || after.has_gpu_data ||
      ratios.size() < std::max(kMinUnchangedOperators, after.operators.size() / 4))
    return 1;
  std::ranges::sort(ratios);
  return std::clamp(ratios[ratios.size() / 2], 1 / kMaxMachineFactor, kMaxMachineFactor);
}

std::optional<StepChange> compare_kinds(const StepLengths& before, const StepLengths& after, double machine,
                                        std::vector<std::string>& notices) {
  const size_t timed = std::min(before.timed.size(), after.timed.size());
  const size_t recorded = std::min(before.recorded.size(), after.recorded.size());
  if (timed >= kEnoughSteps || timed > recorded)
    return measure_change(after.name, before.timed, after.timed, machine);
  if (recorded > 0) return measure_change(after.name, before.recorded, after.recorded, machine);
  const std::vector<Nanos>& a = before.recorded.empty() ? before.timed : before.recorded;
  const std::vector<Nanos>& b = after.recorded.empty() ? after.timed : after.recorded;
  if (a.empty() || b.empty()) return std::nullopt;
  notices.push_back("Only one run recorded steps of the kind '" + after.name +
                    "' in full, so only that run's times include the profiler's overhead.");
  return measure_change(after.name, a, b, machine);
}

const StepLengths* find_kind(const RunStats& run, const std::string& name) {
  const auto found = std::ranges::find(run.kinds, name, &StepLengths::name);
  return found == run.kinds.end() ? nullptr : &*found;
}

// Whether each run's main kind of step also occurs in the other run.
bool share_main_kinds(const RunStats& a, const RunStats& b) {
  return find_kind(a, b.kinds[0].name) != nullptr && find_kind(b, a.kinds[0].name) != nullptr;
}

// Compares kind by kind. An edit can change how steps are grouped and named, as a key-value cache splits
// "inference" into "prefill" and "decode". If either run's main kind is missing from the other run, all steps
// are compared together.
void add_step_changes(const RunStats& before, const RunStats& after, double machine, Comparison& comparison) {
  std::vector<std::string>& notices = comparison.notices;
  const auto add = [&](const StepLengths& a, const StepLengths& b) {
    if (auto change = compare_kinds(a, b, machine, notices)) comparison.steps.push_back(std::move(*change));
  };
  if (!share_main_kinds(before, after)) {
    notices.push_back(
        fmt::format("The main kind of step is '{}' in A and '{}' in B. The mean step is of all kinds "
                    "together, and the other tables compare those two kinds.",
                    before.kinds[0].name, after.kinds[0].name));
    return add(before.all_steps, after.all_steps);
  }
  for (const StepLengths& kind : after.kinds) {
    if (const StepLengths* same = find_kind(before, kind.name)) {
      add(*same, kind);
    } else {
      notices.push_back(fmt::format("Only B has steps of the kind '{}'.", kind.name));
    }
  }
  if ((before.has_gaps || after.has_gaps) && before.kinds[0].name == after.kinds[0].name)
    add(before.with_gaps, after.with_gaps);
  for (const StepLengths& kind : before.kinds) {
    if (find_kind(after, kind.name) == nullptr)
      notices.push_back(fmt::format("Only A has steps of the kind '{}'.", kind.name));
  }
}

// Pairs items by name. With `by_signature`, pairs them by signature first, because an edit renumbers lines.
std::vector<Change> pair_items(const std::vector<Item>& before, const std::vector<Item>& after,
                               bool by_signature) {
  std::map<std::string, Change> changes;
  for (const Item& item : after) {
    changes[item.name].after += item.time;
    changes[item.name].calls_after += item.calls;
  }
  std::map<std::string, std::array<std::vector<const Item*>, 2>> groups;
  for (const Item& item : before) groups[item.signature][0].push_back(&item);
  for (const Item& item : after) groups[item.signature][1].push_back(&item);
  const auto line_order = [](const Item* item) { return std::pair(item->name.size(), item->name); };
  for (auto& [signature, runs] : groups) {
    for (std::vector<const Item*>& items : runs) std::ranges::sort(items, {}, line_order);
    for (size_t i = 0; i < runs[0].size(); ++i) {
      Change& change = changes[runs[by_signature && runs[0].size() == runs[1].size() ? 1 : 0][i]->name];
      change.before += runs[0][i]->time;
      change.calls_before += runs[0][i]->calls;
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

void add_tables(const RunStats& before, const RunStats& after, Comparison& comparison) {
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

// Returns the findings of `run` that `other` lacks. For a repeated id, the smallest ones count as extra.
std::vector<Finding> extra_findings(const RunStats& run, const RunStats& other) {
  std::map<std::string, int> unmatched;
  for (const Finding& finding : other.findings) ++unmatched[finding.id];
  std::vector<Finding> extra;
  std::ranges::copy_if(run.findings, std::back_inserter(extra),
                       [&](const Finding& finding) { return unmatched[finding.id]-- <= 0; });
  return extra;
}

}  // namespace

Comparison compare(const RunStats& before, const RunStats& after, std::optional<double> limit) {
  if (before.has_steps != after.has_steps)
    throw std::runtime_error(
        fmt::format("{} has no steps, but {} does; set TORCHPROF_STEP to name a step marker",
                    before.has_steps ? "B" : "A", before.has_steps ? "A" : "B"));
  Comparison comparison{.before = before.name,
                        .after = after.name,
                        .new_findings = extra_findings(after, before),
                        .fixed_findings = extra_findings(before, after)};
  std::vector<std::string>& notices = comparison.notices;
  const bool main_kinds_swapped =
      before.kinds[0].name != after.kinds[0].name && share_main_kinds(before, after);
  const bool comparable = before.has_items && after.has_items && !main_kinds_swapped;
  const double machine = comparable ? machine_factor(before, after) : 1;
  add_step_changes(before, after, machine, comparison);
  if (comparison.steps.empty())
    throw std::runtime_error("the runs have no steps after their warm-up to compare");
  comparison.verdict = judge(comparison.steps, limit, after.has_steps);

  if (comparable) {
    add_tables(before, after, comparison);
  } else {
    notices.emplace_back(
        "Operators, kernels and lines are compared only if both runs recorded the same main kind of step.");
  }
  if (std::abs(machine - 1) > kProcessNoise) {
    notices.push_back(fmt::format(
        "Operators with the same calls and inputs typically take {:.0f}% {} time in B, which may mean a {} "
        "machine. The range of the change allows for that.",
        100 * std::abs(machine - 1), machine > 1 ? "more" : "less", machine > 1 ? "busier" : "quieter"));
  }
  if (before.settings != after.settings)
    notices.emplace_back(
        "The runs' SHAPES, STACK, MEMORY or CUDA settings differ, so the profiler's overhead differs too.");
  if (before.ranks > 1 || after.ranks > 1)
    notices.push_back(
        fmt::format("Times are from rank {} of {} in A and rank {} of {} in B. Findings cover all ranks.",
                    before.rank, before.ranks, after.rank, after.ranks));
  return comparison;
}

}  // namespace torchprof
