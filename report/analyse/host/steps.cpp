#include "report/analyse/host/steps.h"

#include <fmt/format.h>

#include <span>

#include "collector/recording/markers.h"
#include "report/analyse/host/step_basis.h"
#include "report/io/readable.h"

namespace torchprof {
namespace {

constexpr size_t kMaxWarmupSteps = 10;
constexpr size_t kAlwaysCheckedSteps = 3;  // compilers and autotuners may wait for the third call

struct StepExplanation {
  StepSource source;
  std::string_view key;
  std::string_view sentence;
};

constexpr auto kExplanations = std::to_array<StepExplanation>({
    {StepSource::kNone, "pattern", "No step marker was found, so a step is one repetition of {}."},
    {StepSource::kModuleCall, "module",
     "No step marker was found, so a step is one call of the outermost module, {}."},
    {StepSource::kRepeatedRange, "range", "A step is one call of {}, the outermost range that repeats."},
    {StepSource::kFetch, "dataloader", "A step begins with each fetch of a batch, {}."},
    {StepSource::kProfilerStep, "profiler", "Steps are the program's own ProfilerStep ranges."},
    {StepSource::kOptimizer, "optimizer", "A step ends with the optimizer's step, {}."},
    {StepSource::kNamed, "named", "A step is one call of {}, as set by TORCHPROF_STEP."},
});

std::string explain_steps(const Loop& loop, const StepExplanation& usual) {
  if (loop.steps_are_sequences)
    return fmt::format("A step is one generation of {}, from its encoder to its last token.", loop.marker);
  if (!loop.server.empty() && loop.source != StepSource::kNamed)
    return fmt::format("A step is one batch of {}'s scheduler.", loop.server);
  return fmt::format(fmt::runtime(usual.sentence), loop.marker);
}

Overhead overhead_during(const Profile& profile, const Step& step) {
  if (profile.recorded(step) || touches(profile.observed, step)) return Overhead::kRecording;
  return step.end > profile.gpu_traced_from.value_or(Nanos::max()) ? Overhead::kGpuTracing : Overhead::kNone;
}

std::vector<Nanos> sorted_lengths(const std::vector<StepRow>& rows, std::optional<uint32_t> kind) {
  std::vector<Nanos> lengths;
  for (const StepRow& row : rows) {
    if (row.length && !row.warmup && row.kind == kind.value_or(row.kind)) lengths.push_back(*row.length);
  }
  std::ranges::sort(lengths);
  return lengths;
}

// Marks the leading steps as warm-up, for as long as they are 25% slower than the median of their kind. One
// of the first kAlwaysCheckedSteps that takes twice the median extends the warm-up past a normal step.
void mark_warmup(std::vector<StepRow>& rows) {
  const std::vector<Nanos> all = sorted_lengths(rows, std::nullopt);
  if (rows.size() < 2 || all.empty() || rows.front().index != 0) return;
  std::map<uint32_t, std::vector<Nanos>> by_kind;
  size_t count = 0;
  const size_t limit = std::min(kMaxWarmupSteps, rows.size() / 2);
  for (size_t i = 0; i < limit && (i < kAlwaysCheckedSteps || i == count); ++i) {
    std::vector<Nanos>& own = by_kind[rows[i].kind];
    if (own.empty()) own = sorted_lengths(rows, rows[i].kind);
    const std::vector<Nanos>& lengths = own.size() > 1 ? own : all;
    const Nanos usual = lengths[(lengths.size() - 1) / 2];
    const Nanos slow = i == count ? usual * 5 / 4 : usual * 2;
    if (rows[i].length.value_or(Nanos::max()) > slow) count = i + 1;
  }
  for (size_t i = 0; i < count; ++i) rows[i].warmup = true;
}

// Returns the recorded steps of one kind, without the warm-up steps unless there are no others.
std::vector<const Step*> typical_steps(const Profile& profile, const std::vector<StepRow>& rows,
                                       uint32_t kind) {
  std::array<std::vector<const Step*>, 2> by_warmup;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].recorded && rows[i].kind == kind)
      by_warmup[rows[i].warmup ? 1 : 0].push_back(&profile.loop.steps[i]);
  }
  return by_warmup[by_warmup[0].empty() ? 1 : 0];
}

StepKind describe_kind(const Profile& profile, const std::vector<StepRow>& rows, uint32_t position) {
  StepKind kind{.steps = std::ranges::count_if(
                    rows, [&](const StepRow& row) { return row.kind == position && !row.warmup; })};
  for (const Step* step : typical_steps(profile, rows, position)) kind.typical.push_back(*step);
  kind.typical_steps = std::ssize(kind.typical);
  kind.basis = choose_basis(rows, position);
  std::vector<Nanos> lengths = lengths_with(rows, position, Overhead::kNone, kind.basis);
  // A kind that occurs only during the warm-up, such as a single prefill, is measured on its warm-up steps.
  for (const StepRow& row : rows) {
    if (kind.steps > 0 || row.kind != position || !row.recorded) continue;
    lengths.push_back(row.time.length());
    kind.basis = Overhead::kRecording;
  }
  std::ranges::sort(lengths);
  kind.typical = unite(std::move(kind.typical));
  kind.basis_steps = std::ssize(lengths);
  if (lengths.empty()) return kind;
  kind.mean = mean(lengths);
  kind.median = percentile(lengths, 50);
  kind.p90 = percentile(lengths, 90);
  kind.p99 = percentile(lengths, 99);
  return kind;
}

void add_cpu_time(const std::vector<StepRow>& rows, LoopFigures& loop) {
  int64_t count = 0;
  Nanos length{};
  Nanos on_cpu{};
  for (const StepRow& row : rows) {
    if (!loop.is_headline(row) || !row.on_cpu || !row.host_length) continue;
    ++count;
    length += *row.host_length;
    on_cpu += *row.on_cpu;
  }
  if (count == 0) return;
  loop.on_cpu = on_cpu / count;
  loop.waiting = (length - on_cpu) / count;
}

void add_gpu_lead(const Profile& profile, const std::vector<StepRow>& rows, LoopFigures& loop) {
  std::vector<Nanos> leads;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Step& step = profile.loop.steps[i];
    if (step.gpu_done && loop.is_headline(rows[i])) leads.push_back(*step.gpu_done - step.end);
  }
  if (!leads.empty()) loop.gpu_lead = median(std::move(leads));
}

void add_typical_steps(const Profile& profile, const Attribution& attribution,
                       const std::vector<StepRow>& rows, LoopFigures& loop) {
  std::map<int64_t, IntervalSet> busy;
  std::vector<const Step*> steps = typical_steps(profile, rows, 0);
  for (const Step* step : steps) {
    const auto [entry, added] = busy.try_emplace(step->tid);
    if (added) entry->second = attribution.front().operator_time_of(step->tid);
    const Nanos in_operators = length_within(entry->second, *step);
    loop.in_operators += in_operators;
    loop.outside_operators += step->length() - in_operators;
  }
  loop.typical = loop.kinds.front().typical;
  loop.typical_steps = std::ssize(steps);
  if (steps.empty()) return;
  std::ranges::stable_sort(steps, {},
                           [&](const Step* step) { return rows[step - profile.loop.steps.data()].length; });
  loop.shown_step = *steps[(steps.size() - 1) / 2];
  loop.slowest_recorded_step = *steps.back();
}

}  // namespace

std::vector<StepRow> list_steps(const Profile& profile, const Attribution& attribution,
                                const StepGroups& groups) {
  const std::vector<StepTime> times = time_steps(profile, attribution, groups);
  std::vector<StepRow> rows;
  rows.reserve(profile.loop.steps.size());
  for (const Step& step : profile.loop.steps) {
    StepRow& row = rows.emplace_back(StepRow{.index = step.index,
                                             .time = times[rows.size()],
                                             .on_cpu = step.cpu_time,
                                             .recorded = profile.recorded(step),
                                             .overhead = overhead_during(profile, step),
                                             .kind = groups.of_step[rows.size()],
                                             .ranges = step.ranges,
                                             .batch = step.batch});
    if (step.start_known) std::tie(row.length, row.host_length) = std::pair(row.time.length(), step.length());
    if (rows.size() > 1 && (&row - 1)->index + 1 == step.index)
      row.gap_before = std::max(row.time.start - (&row - 1)->time.end, Nanos());
    if (row.ranges) std::ranges::sort(*row.ranges, std::greater(), &StepRange::total);
  }
  mark_warmup(rows);
  return rows;
}

std::vector<WindowRow> list_windows(const Profile& profile) {
  const IntervalSet& windows = profile.main().windows;
  auto rows =
      transformed(windows, [](const Interval& window) { return WindowRow{.length = window.length()}; });
  for (const Step& step : profile.loop.steps) {
    if (!profile.recorded(step)) continue;
    WindowRow& row = rows[std::ranges::lower_bound(windows, step.end, {}, &Interval::end) - windows.begin()];
    row.first_step = row.first_step.value_or(step.index);
    row.last_step = step.index;
  }
  return rows;
}

std::optional<LoopFigures> describe_loop(const Profile& profile, const Attribution& attribution,
                                         const StepGroups& groups, const std::vector<StepRow>& rows) {
  if (rows.empty()) return std::nullopt;
  const auto* known = std::ranges::find(kExplanations, profile.loop.source, &StepExplanation::source);
  const StepExplanation& explanation = known == kExplanations.end() ? kExplanations.back() : *known;
  LoopFigures loop{
      .source = std::string(explanation.key),
      .marker = profile.loop.source == StepSource::kProfilerStep ? "ProfilerStep#*" : profile.loop.marker,
      .explanation = explain_steps(profile.loop, explanation),
      .steps = std::ssize(rows)};
  const Step& first = profile.loop.steps.front();
  if (first.index == 0 && first.start_known)
    loop.startup = std::max(first.start - profile.life.start, Nanos());
  for (const StepRow& row : rows) {
    loop.warmup_steps += row.warmup ? 1 : 0;
    loop.recorded_steps += row.recorded ? 1 : 0;
    loop.estimated_steps += row.time.estimated ? 1 : 0;
    loop.between_steps += row.gap_before.value_or(Nanos());
    if (!row.warmup && row.kind == 0 && row.length > loop.longest)
      std::tie(loop.longest, loop.slowest_step) = std::pair(row.length, row.index);
    if (!row.ranges) continue;
    for (const StepRange& range : *row.ranges) {
      if (!loop.range_names.contains(range.name))
        loop.range_names[range.name] = short_name(profile.names[range.name].text);
    }
  }
  for (const std::string& name : groups.names) {
    loop.kinds.push_back(describe_kind(profile, rows, static_cast<uint32_t>(loop.kinds.size())));
    loop.kinds.back().name = name;
  }
  add_cpu_time(rows, loop);
  add_gpu_lead(profile, rows, loop);
  add_typical_steps(profile, attribution, rows, loop);
  return loop;
}

StepRange fetches_in(const Names& names, const StepRow& step) {
  StepRange fetches;
  if (!step.ranges) return fetches;
  // A DataLoader may wrap another, so their times can overlap. The longest is the outermost.
  const auto is_fetch = [&](const StepRange& range) {
    return known_name_of(names[range.name].text) == KnownName::kFetch;
  };
  const auto longest = std::ranges::find_if(*step.ranges, is_fetch);
  return longest != step.ranges->end() ? *longest : fetches;
}

std::vector<StepRow> thin_steps(const std::vector<StepRow>& rows, size_t max_rows) {
  if (rows.size() <= max_rows) return rows;
  std::vector<StepRow> kept(rows.begin(), rows.begin() + kMaxWarmupSteps);
  const size_t group_size = 2 * rows.size() / max_rows + 1;
  for (size_t first = kMaxWarmupSteps; first < rows.size(); first += group_size) {
    std::vector<const StepRow*> part;
    for (const StepRow& row : std::span(rows).subspan(first, std::min(group_size, rows.size() - first)))
      part.push_back(&row);
    std::ranges::sort(part, {}, &StepRow::length);
    std::map<int64_t, const StepRow*> chosen = {{part.back()->index, part.back()},
                                                {part[part.size() / 2]->index, part[part.size() / 2]}};
    const auto recorded = std::ranges::find_if(part, &StepRow::recorded);
    if (recorded != part.end() && !part.back()->recorded) chosen[(*recorded)->index] = *recorded;
    for (const auto& [index, row] : chosen) kept.push_back(*row);
  }
  return kept;
}

}  // namespace torchprof
