#include "report/steps/complete_steps.h"

#include <fmt/format.h>

#include <set>
#include <span>

#include "collector/recording/markers.h"
#include "report/steps/repetition.h"
#include "report/steps/server_loop.h"

namespace torchprof {
namespace {

// A loop around one tiny operator would otherwise make a step of every call.
constexpr size_t kMaxInferredSteps = 50'000;

using Operators = std::span<const Span* const>;

Operators starting_in(Operators operators, const Interval& time) {
  // A step's forward pass may lie in an earlier step, so `time` may end before it starts.
  operators = {std::ranges::lower_bound(operators, time.start, {}, &Span::start), operators.end()};
  return {operators.begin(), std::ranges::lower_bound(operators, time.end, {}, &Span::start)};
}

// Takes the last `max_links` backward operators in `time`. Returns the earliest start of their forward
// operators, and the number of backward operators found.
std::pair<Nanos, size_t> forward_start(const Process& process, const Interval& time, size_t max_links) {
  std::vector<std::pair<Nanos, Nanos>> links;  // backward's start, and forward's
  for (const auto& [forward, backward] : process.links) {
    const Nanos start = process.span(backward).start;
    if (time.contains(start)) links.emplace_back(start, process.span(forward).start);
  }
  std::ranges::sort(links, std::greater());
  links.resize(std::min(links.size(), max_links));
  return {links.empty() ? Nanos() : std::ranges::min(links, {}, &std::pair<Nanos, Nanos>::second).second,
          links.size()};
}

// Moves step 0's start back to include enclosing or preceding ranges that step 1 also has, such as zero_grad.
Nanos widen_to_ranges(const Track& track, const Names& names, Nanos start, const Step& first,
                      const Step& second) {
  std::set<NameIndex> usual;
  for (const Span& span : track.spans) {
    if (names[span.name].kind == SpanKind::kRange && second.contains(span.start)) usual.insert(span.name);
  }
  const auto after = std::ranges::lower_bound(track.spans, start, {}, &Span::start);
  for (auto span = std::make_reverse_iterator(after); span != track.spans.rend(); ++span) {
    const bool around = span->end > start;
    if (usual.erase(span->name) != 0 && span->end <= first.end + second.length()) {
      start = span->start;
    } else if (!around && (span->parent == kNoParent || track.spans[span->parent].end > start)) {
      break;
    }
  }
  return start;
}

// An optimizer step marks only a step's end. Step 0 starts at the forward pass linked to its backward pass,
// extended backwards while the operators match those before step 1's forward pass.
void find_first_start(const Process& process, const Names& names, const IntervalSet& intact,
                      std::vector<Step>& steps) {
  const auto track = std::ranges::find(process.tracks, steps[0].tid, &Track::tid);
  if (steps[0].index != 0 || track == process.tracks.end()) return;
  const bool has_second = steps.size() > 1 && covers(intact, steps[1]);
  const Step& second = steps[has_second ? 1 : 0];
  const auto [second_anchor, links] =
      has_second ? forward_start(process, second, SIZE_MAX) : std::pair(Nanos(), SIZE_MAX);
  const auto [anchor, found] = forward_start(process, {Nanos::min(), steps[0].end}, links);
  if (found == 0 || !covers(intact, {anchor, steps[0].end})) return;

  const std::vector<const Span*> operators = outermost_operators(*track, names);
  const Operators before = starting_in(operators, {Nanos::min(), anchor + Nanos(1)});
  const Operators model =
      has_second ? starting_in(operators, {second.start, second_anchor + Nanos(1)}) : Operators();
  if (before.empty()) return;
  size_t matching = 1;
  while (matching < std::min(before.size(), model.size()) &&
         before[before.size() - 1 - matching]->name == model[model.size() - 1 - matching]->name)
    ++matching;
  const Nanos start = before[before.size() - matching]->start;
  steps[0].start = has_second             ? widen_to_ranges(*track, names, start, steps[0], second)
                   : steps[0].start_known ? steps[0].start
                                          : start;
  steps[0].start_known = true;
}

// A DataLoader fetch marks only a step's start, so a loop that exits by `break` leaves its last step open.
void close_last_fetch(const StepEvidence& evidence, std::vector<Step>& steps) {
  if (!evidence.open_step || !evidence.process.finished || steps.empty()) return;
  Step last{{evidence.open_step->start, evidence.open_step->start}, steps.back().index + 1, steps.back().tid};
  each_span(evidence.process, [&](const Span& span) { last.end = std::max(last.end, span.end); });
  steps.push_back(last);
}

// Adds a step for each repetition of the operator pattern in one window, up to kMaxInferredSteps. Returns the
// uncapped count. `ends_program` is true if nothing ran after the window.
size_t add_iterations(Operators operators, int64_t tid, bool ends_program, Loop& loop) {
  const auto names =
      transformed(operators, [](const Span* span) { return static_cast<uint32_t>(span->name); });
  const std::optional<Repetition> run = find_repetition(names);
  if (!run) return 0;
  if (loop.steps.empty())
    loop.marker =
        fmt::format("a repeating pattern of {} operator{}", run->period, run->period == 1 ? "" : "s");
  // A loop that finished ended on a step boundary, so align steps to its end. Its first step may differ.
  const bool loop_ended = run->end < names.size() || ends_program;
  const size_t leftover = (run->end - run->begin) % run->period;
  std::vector<size_t> edges;
  if (loop_ended && leftover * 2 >= run->period) edges.push_back(run->begin);
  for (size_t edge = run->begin + (loop_ended ? leftover : 0); edge <= run->end; edge += run->period)
    edges.push_back(edge);
  for (size_t i = 0; i + 1 < edges.size() && loop.steps.size() < kMaxInferredSteps; ++i) {
    const Nanos end =
        i + 2 < edges.size() ? operators[edges[i + 1]]->start : operators[edges[i + 1] - 1]->end;
    loop.steps.push_back({{operators[edges[i]]->start, end}, std::ssize(loop.steps), tid});
  }
  return edges.size() - 1;
}

void infer_steps(const StepEvidence& evidence, Loop& loop, Profile& profile) {
  const Process& process = evidence.process;
  const IntervalSet& intact = evidence.intact;
  const auto busiest =
      std::ranges::max_element(process.tracks, {}, [](const Track& track) { return track.spans.size(); });
  if (busiest == process.tracks.end()) return;
  const std::vector<const Span*> operators = outermost_operators(*busiest, profile.names);
  loop = steps_from_modules(evidence.module_calls, busiest->tid, operators, intact);
  size_t found = loop.steps.size();
  for (size_t i = 0; i < intact.size() && loop.source == StepSource::kNone; ++i) {
    found += add_iterations(starting_in(operators, intact[i]), busiest->tid,
                            process.finished && intact[i].end >= evidence.life.end, loop);
  }
  if (found > kMaxInferredSteps) {
    loop.steps.resize(kMaxInferredSteps);
    loop.steps.shrink_to_fit();
    profile.notices.push_back(
        fmt::format("The loop has no step marker and repeats {} times. Step figures cover only the first {} "
                    "iterations; operator totals cover all of them. Set TORCHPROF_STEP to get every step.",
                    found, kMaxInferredSteps));
  }
  const bool saw_all =
      evidence.recorded_whole_run && intact.size() == 1 && intact[0].end >= evidence.life.end;
  if (!loop.steps.empty() && !saw_all) {
    profile.notices.emplace_back(
        "The steps were inferred, so only the recorded steps are known, and they are numbered from 0. "
        "Set TORCHPROF_STEP to get every step.");
  }
}

}  // namespace

void total_ranges(const Process& process, const Names& names, const IntervalSet& intact, Loop& loop) {
  std::vector<Step*> pending;
  for (Step& step : loop.steps) {
    if (!step.ranges && step.start_known && covers(intact, step)) pending.push_back(&step);
  }
  std::ranges::sort(pending, {}, &Step::end);
  for (Step* step : pending) step->ranges.emplace();
  for (const Track& track : process.tracks) {
    std::map<NameIndex, Nanos> covered_until;
    for (const Span& span : track.spans) {
      if (pending.empty() || span.start >= pending.back()->end) break;
      if (names[span.name].kind != SpanKind::kRange ||
          known_name_of(names[span.name].text) == KnownName::kProfilerStep)
        continue;
      const bool recursive = span.end <= covered_until[span.name];
      if (!recursive) covered_until[span.name] = span.end;
      for (auto next = std::ranges::upper_bound(pending, span.start, {}, &Step::end);
           next != pending.end() && (*next)->start < span.end; ++next) {
        Step& step = **next;
        auto range = std::ranges::find(*step.ranges, span.name, &StepRange::name);
        if (range == step.ranges->end()) range = step.ranges->insert(range, {span.name});
        range->calls += span.start >= step.start ? 1 : 0;
        if (!recursive) range->total += std::min(span.end, step.end) - std::max(span.start, step.start);
      }
    }
  }
}

void complete_steps(const StepEvidence& evidence, Loop& loop, Profile& profile) {
  describe_server_loop(evidence.process, profile.names, loop);
  if (loop.source == StepSource::kOptimizer && !loop.steps.empty())
    find_first_start(evidence.process, profile.names, evidence.intact, loop.steps);
  if (loop.source == StepSource::kFetch) close_last_fetch(evidence, loop.steps);
  if (loop.source == StepSource::kNone && evidence.may_infer) infer_steps(evidence, loop, profile);
  total_ranges(evidence.process, profile.names, evidence.intact, loop);
}

}  // namespace torchprof
