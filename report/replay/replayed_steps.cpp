#include "report/replay/replayed_steps.h"

#include <algorithm>

#include "report/io/readable.h"

namespace torchprof {
namespace {

// Replaying takes time in proportion to the spans and CUDA calls in the graph.
constexpr int64_t kMaxEventsInSteps = 40'000;
constexpr int64_t kMaxEventsWithoutSteps = 200'000;
constexpr double kMinGapShare = 0.02;  // of a step

int64_t events_in(const ProcessAttribution& source, const Interval& time) {
  const auto count = [&](const auto& items, auto start) {
    return std::ranges::lower_bound(items, time.end, {}, start) -
           std::ranges::lower_bound(items, time.start, {}, start);
  };
  return count(source.calls(), [](const PlacedCall& placed) { return placed.call->start; }) +
         sum_of(source.process().tracks,
                [&](const Track& track) { return count(track.spans, &Span::start); });
}

// With an optimizer as the marker, only validation lies between two steps.
bool follows_gap(const Profile& profile, const std::vector<StepRow>& rows, size_t i) {
  return profile.loop.source != StepSource::kOptimizer && i > 0 && rows[i].gap_before && rows[i].kind == 0 &&
         rows[i - 1].kind == 0;
}

Interval gap_before_step(const Profile& profile, size_t i) {
  const std::vector<Step>& steps = profile.loop.steps;
  return {std::min(steps[i - 1].end, steps[i].start), steps[i].start};
}

Nanos mean_gap(const Profile& profile, const LoopFigures& loop, const std::vector<StepRow>& rows,
               const RunPhases& phases) {
  std::vector<Nanos> gaps;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (follows_gap(profile, rows, i) && loop.is_headline(rows[i]) && !rows[i - 1].warmup &&
        (!profile.run || covers(phases.loop(), gap_before_step(profile, i))))
      gaps.push_back(rows[i].gap_before.value_or(Nanos()));
  }
  // Without the run's phases, validation cannot be told from the other gaps.
  const Nanos gap = gaps.empty() ? Nanos() : profile.run ? mean(gaps) : median(gaps);
  return share_of(gap, loop.mean().value_or(Nanos())) >= kMinGapShare ? gap : Nanos();
}

struct Round : Interval {
  const StepRow* row = nullptr;
  bool has_gap = false;
};

std::vector<Round> typical_rounds(const Profile& profile, const LoopFigures& loop,
                                  const std::vector<StepRow>& rows, const IntervalSet& windows,
                                  const ReplayedSteps& chosen) {
  // A longer gap holds something that does not come before every step.
  constexpr int kMaxGapRatio = 3;
  std::vector<Round> rounds;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Step& step = profile.loop.steps[i];
    if (!rows[i].recorded || rows[i].kind != 0 || step.tid != chosen.tid || !covers(loop.typical, step) ||
        !covers(windows, step) || (!rounds.empty() && step.start < rounds.back().end))
      continue;
    Round& round = rounds.emplace_back(Round{step, &rows[i]});
    if (!follows_gap(profile, rows, i)) continue;
    const Interval gap = gap_before_step(profile, i);
    round.has_gap =
        covers(windows, hull(gap, step)) &&
        rows[i].gap_before <= std::max(chosen.gap * kMaxGapRatio, scaled(step.length(), kMinGapShare));
    if (round.has_gap) round.start = gap.start;
  }
  if (chosen.gap > Nanos() && std::ranges::any_of(rounds, &Round::has_gap))
    std::erase_if(rounds, [](const Round& round) { return !round.has_gap; });
  return rounds;
}

void choose_steps(const Profile& profile, const ProcessAttribution& source, const Step& shown,
                  std::span<const Round> rounds, ReplayedSteps& chosen) {
  // The ranks of a job must choose the same steps. A lone process includes the step that the timeline shows.
  const auto middle =
      std::ranges::find(rounds, shown.index, [](const Round& round) { return round.row->index; });
  auto first = profile.world_size || middle == rounds.end() ? rounds.begin() : middle;
  auto last = first + 1;
  for (int64_t events = events_in(source, *first); events < kMaxEventsInSteps;) {
    if (last == rounds.end() && first == rounds.begin()) break;
    events += events_in(source, last != rounds.end() ? *last++ : *--first);
  }
  for (const Round& round : std::span(first, last)) {
    chosen.rows.push_back(round.row);
    chosen.recorded_step +=
        round.row->time.length() + (round.has_gap ? round.row->gap_before.value_or(Nanos()) : Nanos());
  }
  chosen.time = unite({first, last});
  chosen.steps = static_cast<double>(last - first);
  chosen.recorded_step /= last - first;
}

void choose_windows(const ProcessAttribution& source, const IntervalSet& windows, ReplayedSteps& chosen) {
  int64_t left = kMaxEventsWithoutSteps;
  for (Interval window : windows) {
    while (events_in(source, window) > left && window.length() > Nanos(1)) window.end = window.middle();
    chosen.time.push_back(window);
    left -= events_in(source, window);
    if (left < kMaxEventsWithoutSteps / 2) break;
  }
  chosen.recorded_step = total_length(windows);
  if (!windows.empty()) chosen.steps = share_of(total_length(chosen.time), chosen.recorded_step);
}

int64_t busiest_launcher(const ProcessAttribution& source) {
  std::map<int64_t, int64_t> calls = {{source.process().pid, 0}};
  for (const PlacedCall& placed : source.calls())
    calls[placed.call->tid] += placed.call->kind != CallKind::kOverhead && !placed.caller ? 1 : 0;
  return largest_entry(calls).first;
}

}  // namespace

ReplayedSteps choose_replayed_steps(const Profile& profile, const ProcessAttribution& source,
                                    const std::optional<LoopFigures>& loop, const std::vector<StepRow>& rows,
                                    const RunPhases& phases) {
  const Process& process = source.process();
  const bool has_work = std::ranges::any_of(source.events(), &PlacedEvent::is_work);
  ReplayedSteps chosen{.tid = busiest_launcher(source)};
  if (!loop || !loop->mean() || (!loop->shown_step && !process.windows.empty())) {
    choose_windows(source, has_work ? process.gpu.windows : process.windows, chosen);
    return chosen;
  }
  chosen.has_steps = true;
  chosen.gap = mean_gap(profile, *loop, rows, phases);
  if (!loop->shown_step) return chosen;
  chosen.tid = loop->shown_step->tid;
  std::vector<Round> rounds = typical_rounds(profile, *loop, rows, process.gpu.windows, chosen);
  if (rounds.empty()) rounds = typical_rounds(profile, *loop, rows, process.windows, chosen);
  if (!rounds.empty()) choose_steps(profile, source, *loop->shown_step, rounds, chosen);
  return chosen;
}

}  // namespace torchprof
