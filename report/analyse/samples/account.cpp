#include "report/analyse/samples/account.h"

namespace torchprof {
namespace {

constexpr size_t kMaxHostLines = 300;
constexpr size_t kMaxLoopLines = 5;
// A shorter pause is often missed by the samples, so it cannot be compared between ranks.
constexpr std::chrono::milliseconds kMinPause(20);
constexpr size_t kMaxPauses = 1000;

IntervalSet long_pauses(const RunPhases& phases, auto is_wanted) {
  IntervalSet pauses = intersect(phases.moments(is_wanted), phases.loop());
  std::erase_if(pauses, [](const Interval& pause) { return pause.length() < kMinPause; });
  pauses.resize(std::min(pauses.size(), kMaxPauses));
  return pauses;
}

std::vector<LoopLine> find_loop_lines(const Profile& profile, const RunPhases& phases) {
  const auto is_host = [&](const Sample& sample) {
    const Cause cause = phases.roles().cause_of(sample);
    return cause == Cause::kPython || cause == Cause::kBlocked;
  };
  LineTotals host(phases.stacks());
  LineTotals collecting(phases.stacks());
  phases.each_sample(phases.loop(), [&](const Sample& sample, Nanos time) {
    if (is_host(sample)) host.add(sample, time);
    if (sample.collecting) collecting.add(sample, time);
  });
  std::vector<LoopLine> lines;
  for (const SampledLine& line : host.longest_first()) {
    if (lines.size() == kMaxLoopLines) break;
    lines.push_back({line, false, long_pauses(phases, [&](const Sample& sample) {
                       return is_host(sample) &&
                              is_same_line(line_of(phases.stacks(), sample.stack), line.line);
                     })});
  }
  if (const std::vector<SampledLine> interrupted = collecting.longest_first(); !interrupted.empty()) {
    lines.push_back({interrupted.front(), true, long_pauses(phases, std::mem_fn(&Sample::collecting))});
    lines.back().time = collecting.total();
  }
  for (LoopLine& line : lines) {
    const std::vector<Step>& steps = profile.loop.steps;
    for (size_t i = 0; i < steps.size(); ++i) {
      const Interval with_gap{i > 0 ? std::min(steps[i - 1].end, steps[i].start) : steps[i].start,
                              steps[i].end};
      line.paused_steps += length_within(line.pauses, with_gap) >= kMinPause / 2 ? 1 : 0;
    }
  }
  return lines;
}

std::vector<CollectionTotals> total_collections(const SampledProcess& process) {
  std::map<uint32_t, CollectionTotals> generations;
  for (const Collections& each : process.collections) {
    CollectionTotals& totals = generations[each.generation];
    totals = {each.generation, totals.count + each.count, totals.time + each.time,
              std::max(totals.longest, each.time / std::max<int64_t>(each.count, 1))};
  }
  return values_of(generations);
}

}  // namespace

Account make_account(const Profile& profile, const Attribution& attribution, const RunPhases& phases) {
  Account account{.samples = profile.samples.taken,
                  .dropped_samples = profile.samples.dropped,
                  .loop_time = total_length(phases.loop()),
                  .loop_steps = phases.loop_steps(),
                  .loop_lines = find_loop_lines(profile, phases),
                  .host_lines = find_host_lines(profile, attribution, phases)};
  keep_largest(account.host_lines, kMaxHostLines, &HostLine::time);
  if (profile.run) account.run = account_for_run(profile, phases);
  phases.each_sample(phases.loop(), [&](const Sample& sample, Nanos time) {
    account.causes.at(static_cast<size_t>(phases.roles().cause_of(sample))) += time;
  });
  if (const SampledProcess* main = profile.samples.main()) {
    account.collections = total_collections(*main);
    account.cpu = describe_cpu(*main, phases.loop());
    if (!account.cpu) account.cpu = describe_cpu(*main, {main->life});
  }
  return account;
}

}  // namespace torchprof
