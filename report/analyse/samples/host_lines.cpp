// Wall time by line, outside operators, over the whole run and all of a rank's threads and workers.
#include "report/analyse/samples/account.h"

namespace torchprof {
namespace {

constexpr std::chrono::microseconds kMinGap(50);  // a shorter one is only the cost of calling an operator

bool has_native_stacks(const Profile& profile) {
  const Stacks& stacks = profile.stacks;
  for (size_t i = 1; i < stacks.size(); ++i) {
    if (stacks[stacks[static_cast<StackIndex>(i)].frame].file.ends_with(".py")) return false;
  }
  return profile.run.has_value();
}

std::vector<HostLine> find_sampled_lines(const Profile& profile, const RunPhases& phases,
                                         const std::optional<IntervalSet>& time) {
  const Stacks& stacks = phases.stacks();
  LineTotals all(stacks);
  LineTotals in_loop(stacks);
  std::array<LineTotals, 3> by_thread = {LineTotals(stacks), LineTotals(stacks), LineTotals(stacks)};
  for (const SampledProcess& process : profile.samples.processes) {
    for (const SampledThread& thread : process.threads) {
      const ThreadKind kind = &thread == phases.thread() ? ThreadKind::kLoop
                              : process.is_main          ? ThreadKind::kThread
                                                         : ThreadKind::kWorker;
      for (const Sample& sample : thread.samples) {
        if (phases.roles().runs_operator(sample) ||
            (kind != ThreadKind::kLoop && phases.roles().is_idle(sample)))
          continue;
        const Nanos spent = time ? thread.time_within(*time, sample) : sample.time;
        all.add(sample, spent);
        by_thread.at(static_cast<size_t>(kind)).add(sample, spent);
        if (process.is_main || !process.has_own_steps)
          in_loop.add(sample, thread.time_within(phases.loop(), sample));
      }
    }
  }
  return transformed(all.longest_first(), [&](const SampledLine& line) {
    const auto* busiest = std::ranges::max_element(
        by_thread, {}, [&](const LineTotals& totals) { return totals.time_of(line.line); });
    return HostLine{line, static_cast<ThreadKind>(busiest - by_thread.begin()), in_loop.time_of(line.line)};
  });
}

std::vector<HostLine> find_operator_gaps(const Profile& profile, const Attribution& attribution,
                                         const RunPhases& phases, const IntervalSet& windows) {
  if (!has_native_stacks(profile)) return {};
  const Process& process = profile.main();
  const int64_t loop_tid = profile.loop.steps.empty() ? process.pid : profile.loop.steps.back().tid;
  const IntervalSet busy = attribution.front().operator_time_of(loop_tid);
  std::map<std::pair<FrameIndex, FrameIndex>, HostLine> gaps;
  for (const Track& track : process.tracks) {
    if (track.tid != loop_tid || track.lane != 0) continue;
    FrameIndex previous{};
    Nanos until{};
    for (const Span* span : outermost_operators(track, profile.names)) {
      // A backward operator has no stack of its own, and counts as part of the call before it.
      const FrameIndex next =
          span->stack == StackIndex::kNone ? previous : profile.stacks.own_frame(span->stack);
      const Interval gap{std::exchange(until, span->end), span->start};
      const std::pair lines(std::exchange(previous, next), next);
      if (lines.first == FrameIndex::kNone || next == FrameIndex::kNone || !covers(windows, gap)) continue;
      const Nanos time = gap.length() - length_within(busy, gap);
      if (time < kMinGap) continue;
      HostLine& row = gaps[lines];
      row.line = profile.stacks[next];
      row.previous = profile.stacks[lines.first];
      row.time += time;
      row.in_loop += std::min(time, length_within(phases.loop(), gap));
      if (time > row.longest.time && touches(phases.loop(), gap)) row.longest = {gap, time};
    }
  }
  return values_of(gaps);
}

}  // namespace

std::vector<HostLine> find_host_lines(const Profile& profile, const Attribution& attribution,
                                      const RunPhases& phases, const std::optional<IntervalSet>& time) {
  if (!profile.samples.processes.empty()) return find_sampled_lines(profile, phases, time);
  const IntervalSet& windows = profile.main().windows;
  return find_operator_gaps(profile, attribution, phases, time ? intersect(windows, *time) : windows);
}

}  // namespace torchprof
