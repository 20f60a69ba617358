// Finds a loop that waits for its DataLoader. A fetch is one request to the DataLoader for a batch.
#include <cmath>

#include "report/findings/evidence/blocking_calls.h"
#include "report/findings/evidence/sampled_loading.h"
#include "report/findings/rules.h"

namespace torchprof::rules::input_bound {
namespace {

constexpr double kMinShare = 0.10;
// Receiving a batch from a worker costs about this much, so a shorter wait cannot be avoided.
constexpr std::chrono::milliseconds kMinWait(1);
constexpr size_t kMinFetches = 2;
// A busy machine is slow to deliver even finished batches, so waits for those have higher limits.
constexpr double kMinShareIfReady = 0.5;
constexpr std::chrono::milliseconds kMinWaitIfReady(50);
// A fetch wakes an idle worker, which may finish a batch during that fetch although it keeps up. A moderate
// wait therefore counts only if the workers are busy throughout. A worker counts as idle once it has recorded
// nothing for a quarter of its time per batch.
constexpr double kBusyShare = 0.8;
constexpr int64_t kIdleGapDivisor = 4;
constexpr double kMinShareIfNotBusy = 0.4;
constexpr double kMaxWorkers = 32;
constexpr double kHeadroom = 1.25;  // batches vary, and a worker that only just keeps up falls behind
// The share at which one activity counts as the cause, and at which a thread counts as computing.
constexpr double kMajority = 0.5;

struct Fetches {
  std::vector<SpanPlace> places;
  IntervalSet time;
  Nanos at_edges{};       // time in the first and last fetches of epochs, which `places` excludes
  bool restarts = false;  // most fetches begin or end an epoch, so `places` includes those too
};

// When a range marks the steps, the fetches lie between steps, so each step is extended by the gap before it.
// A step is dropped if that gap was not recorded, or has so many fetches that it must contain validation.
RuleContext with_gaps(RuleContext context, const std::vector<SpanPlace>& fetches) {
  const Loop& loop = context.profile.loop;
  const Process& process = context.profile.main();
  if (context.typical_steps == 0 || loop.source == StepSource::kOptimizer) return context;
  const auto start_of = [&](SpanPlace place) { return process.span(place).start; };
  const auto fetches_before = [&](Nanos time) {
    return std::ranges::lower_bound(fetches, time, {}, start_of) - fetches.begin();
  };
  std::vector<std::pair<int64_t, Interval>> rounds;
  for (size_t i = 1; i < loop.steps.size(); ++i) {
    const Step& step = loop.steps[i];
    const Interval round{std::min(loop.steps[i - 1].end, step.start), step.end};
    if (covers(context.typical, step) && covers(process.windows, round))
      rounds.emplace_back(fetches_before(step.start) - fetches_before(round.start), round);
  }
  std::ranges::sort(rounds, {}, &std::pair<int64_t, Interval>::first);
  const int64_t usual = rounds.empty() ? 0 : rounds[rounds.size() / 2].first;
  if (usual == 0) return context;
  std::vector<Interval> time;
  for (const auto& [count, round] : rounds) {
    if (count <= 2 * usual) time.push_back(round);
  }
  context.typical_steps = std::ssize(time);
  const IntervalSet steps = std::exchange(context.typical, unite(std::move(time)));
  context.gap = total_length(subtract(context.typical, steps)) / context.typical_steps;
  return context;
}

// A DataLoader begins an epoch by drawing a seed, with random_().item().
std::vector<Nanos> epoch_starts(const Profile& profile, const Track& track) {
  std::vector<Nanos> starts;
  const std::vector<const Span*> calls = outermost_operators(track, profile.names);
  for (size_t i = 1; i < calls.size(); ++i) {
    if (profile.names[calls[i - 1]->name].text == "aten::random_" &&
        profile.names[calls[i]->name].text == "aten::item")
      starts.push_back(calls[i]->start);
  }
  return starts;
}

Fetches classify_fetches(const RuleContext& context, const std::vector<SpanPlace>& all) {
  const Process& process = context.profile.main();
  const auto start_of = [&](SpanPlace place) { return process.span(place).start; };
  std::vector<bool> at_edge(all.size());
  for (const Nanos epoch : epoch_starts(context.profile, process.tracks[all.front().track])) {
    const auto next = static_cast<size_t>(std::ranges::upper_bound(all, epoch, {}, start_of) - all.begin());
    if (next > 0 && epoch < process.span(all[next - 1]).end) continue;
    if (next > 0) at_edge[next - 1] = true;
    if (next < all.size()) at_edge[next] = true;
  }
  Fetches fetches{.restarts = std::ranges::count(at_edge, true) > std::max<int64_t>(std::ssize(all) / 2, 2)};
  for (size_t i = 0; i < all.size(); ++i) {
    const Span& span = process.span(all[i]);
    if (span.unfinished || !touches(context.typical, span)) continue;
    if (at_edge[i] && !fetches.restarts) {
      fetches.at_edges += length_within(context.typical, span);
    } else {
      fetches.places.push_back(all[i]);
      fetches.time.push_back(span);
    }
  }
  fetches.time = intersect(unite(std::move(fetches.time)), context.typical);
  return fetches;
}

// The total time of one operator or range that produces batches.
struct Activity {
  NameIndex name{};
  StackIndex stack{};
  Nanos time{};
  Nanos measured{};  // wall time of the calls whose CPU time is known
  Nanos on_cpu{};

  void add(const Process& process, int64_t tid, const Span& span, Nanos length) {
    if (stack == StackIndex::kNone) stack = span.stack;
    name = span.name;
    time += length;
    if (const auto found = process.cpu_times.find({tid, span.start}); found != process.cpu_times.end()) {
      measured += span.length();
      on_cpu += found->second;
    }
  }
  [[nodiscard]] bool blocks() const { return measured > Nanos() && share_of(on_cpu, measured) < kMajority; }
};

// What produces the batches: the workers, or the fetches themselves if there are no workers.
struct Producers {
  int64_t workers = 0;  // the most that were alive at once
  std::map<NameIndex, Activity> activities;
  Nanos time{};                 // the time available, summed over workers
  std::vector<Nanos> progress;  // the sorted end times of the workers' outermost spans
};

Producers describe_workers(const Profile& profile, const IntervalSet& loop) {
  Producers producers;
  std::vector<std::pair<Nanos, int>> changes;
  for (size_t i = 1; i < profile.processes.size(); ++i) {
    const Process& process = profile.processes[i];
    if (process.has_own_steps) continue;
    Interval life = kNoTime;
    for (const Track& track : process.tracks) {
      for (const Span& span : track.spans) {
        if (span.parent != kNoParent || track.lane != 0 || !touches(loop, span)) continue;
        life = hull(life, span);
        producers.activities[span.name].add(process, track.tid, span, length_within(loop, span));
        producers.progress.push_back(span.end);
      }
    }
    if (life != kNoTime) changes.insert(changes.end(), {{life.start, 1}, {life.end + Nanos(1), -1}});
  }
  std::ranges::sort(changes);
  int64_t alive = 0;
  for (const auto& [time, change] : changes) producers.workers = std::max(producers.workers, alive += change);
  producers.time = total_length(loop) * producers.workers;
  std::ranges::sort(producers.progress);
  return producers;
}

Producers describe_inline_loading(const Process& process, const Fetches& fetches) {
  Producers producers{.time = total_length(fetches.time)};
  for (const SpanPlace place : fetches.places) {
    const Track& track = process.tracks[place.track];
    for (size_t i = place.span + 1; i < track.spans.size() && track.spans[i].start < process.span(place).end;
         ++i) {
      const Span& span = track.spans[i];
      if (span.parent == place.span)
        producers.activities[span.name].add(process, track.tid, span, length_within(fetches.time, span));
    }
  }
  return producers;
}

bool are_busy(const RuleContext& context, const Producers& producers, int64_t batches) {
  const Nanos idle_gap = producers.time / batches / kIdleGapDivisor;
  Nanos busy{};
  for (size_t i = 1; i < context.profile.processes.size(); ++i) {
    std::vector<Interval> active;
    each_span(context.profile.processes[i], [&](const Span& span) {
      if (span.parent == kNoParent) active.push_back({span.start, span.end + idle_gap});
    });
    busy += total_length(intersect(unite(std::move(active)), context.typical));
  }
  return share_of(busy, producers.time) >= kBusyShare;
}

// Returns the part of the fetches during which the workers were still producing.
Nanos time_behind(const Fetches& fetches, const Producers& producers) {
  Nanos behind{};
  for (const Interval& fetch : fetches.time) {
    const auto after = std::ranges::upper_bound(producers.progress, fetch.end);
    if (after != producers.progress.begin()) behind += std::max(*(after - 1) - fetch.start, Nanos());
  }
  return behind;
}

// Adds evidence on where loading time goes. Returns the activity that takes most of it, if there is one.
std::optional<Activity> explain_producers(const Profile& profile, const Producers& producers,
                                          Finding& finding) {
  const std::string who = producers.workers == 0   ? "The fetches spend"
                          : producers.workers == 1 ? "The only worker spends"
                                                   : fmt::format("The {} workers spend", producers.workers);
  const auto spend = [&](Nanos time) {
    return fmt::format("{} {} of the time", who, readable_share(time, producers.time));
  };
  Activity longest;
  Nanos seen{};
  for (const auto& [name, activity] : producers.activities) {
    seen += activity.time;
    if (activity.time > longest.time) longest = activity;
  }
  if (share_of(seen, producers.time) < kMajority) {
    add_evidence(finding,
                 "{} outside any operator or range, and too few Python samples were taken to say where.",
                 spend(producers.time - seen));
    return std::nullopt;
  }
  const std::optional<Frame> line = profile.stacks.users_line(longest.stack);
  std::string sentence = spend(longest.time) + " in " + readable_call(profile.names[longest.name].text, line);
  if (longest.measured > Nanos()) {
    sentence += fmt::format(", which is {}: it uses a CPU for {} of that time",
                            longest.blocks() ? "waiting, not computing" : "computing",
                            readable_share(longest.on_cpu, longest.measured));
  }
  finding.evidence.push_back(sentence + ".");
  if (share_of(longest.time, producers.time) < kMajority) return std::nullopt;
  if (line) finding.line = line;
  return longest;
}

// To keep up, the workers must produce a batch in the time that a step would take without the wait.
std::string fix_for(const RuleContext& context, const Producers& producers, Nanos whole, Nanos rest,
                    std::optional<bool> blocks, std::optional<int> spare_cores, const std::string& cause) {
  const Nanos producing = producers.workers > 0 ? whole * producers.workers : whole - rest;
  const double needed = std::max(std::ceil(kHeadroom * share_of(producing, std::max(rest, Nanos(1)))),
                                 static_cast<double>(producers.workers + 1));
  if (blocks == false && spare_cores && *spare_cores < needed) {
    if (*spare_cores <= producers.workers)
      return fmt::format(
          "Make {} faster, or cache its results. The job is short of cores, so more workers "
          "cannot help.",
          cause);
    return fmt::format(
        "Make {} faster, or cache its results. Loading computes, and the job has free cores only for "
        "num_workers={}.",
        cause, *spare_cores);
  }
  if (blocks == true && spare_cores && needed > kMaxWorkers)
    return "Loading mostly waits, so more workers will help in proportion. Raise num_workers, or cache what "
           "this line waits for.";
  const std::string_view cores =
      !blocks ? " If loading is CPU-bound, each worker needs a free core."
      : *blocks
          ? " Loading mostly waits, so more workers will help unless the storage or cores are saturated."
      : spare_cores ? ""
                    : " Loading is CPU-bound, so more workers will help only if each has a free core.";
  if (needed > kMaxWorkers) {
    return fmt::format(
        "Make {} faster, or cache its results: the rest of the loop takes only {}, and it would take more "
        "than {} workers to keep up. Raising num_workers shortens the wait in proportion.{}",
        cause, readable_cost(context, rest), kMaxWorkers, cores);
  }
  return fmt::format("Give the DataLoader num_workers={} or more, or make {} faster.{}", needed, cause,
                     cores);
}

// How long the loop waited for data, over some steps.
struct Wait {
  int64_t steps = 0;
  int64_t fetches = 0;
  Nanos whole{};  // the time of those steps, without the fetches at the edges of epochs
  Nanos time{};
  Nanos cost{};  // the part of `time` that delays the loop
  Nanos longest{};

  [[nodiscard]] double share() const { return share_of(cost, whole); }
  [[nodiscard]] Nanos each() const { return cost / std::max<int64_t>(fetches, 1); }
};

Wait wait_in_windows(const RuleContext& context, const Fetches& fetches) {
  Wait wait{context.typical_steps, std::ssize(fetches.places),
            total_length(context.typical) - fetches.at_edges, total_length(fetches.time)};
  wait.cost = wait.time;
  for (const Interval& fetch : fetches.time) wait.longest = std::max(wait.longest, fetch.length());
  return wait;
}

// Fetches are timed in every step. With N workers, a slow dataset stalls one step in N, which a window can
// miss. Returns nothing if the windows have all the steps, or if the fetches lie between the steps.
std::optional<Wait> wait_in_headline_steps(const RuleContext& context, const Fetches& fetches) {
  if (context.typical_steps == 0 || context.gap > Nanos() || fetches.restarts) return std::nullopt;
  std::vector<const StepRow*> steps;
  for (const StepRow& row : context.rank.steps) {
    if (context.rank.loop->is_headline(row) && row.ranges) steps.push_back(&row);
  }
  if (std::ranges::all_of(steps, &StepRow::recorded)) return std::nullopt;
  const Names& names = context.profile.names;
  auto calls = transformed(steps, [&](const StepRow* row) { return fetches_in(names, *row).calls; });
  std::ranges::sort(calls);
  Wait wait{.steps = std::ssize(steps)};
  for (const StepRow* row : steps) {
    const StepRange own = fetches_in(names, *row);
    wait.whole += row->time.length();
    // The step that begins an epoch has one more fetch, which finds the last epoch at its end.
    if (own.calls > calls[calls.size() / 2]) {
      wait.whole -= own.total;
      continue;
    }
    wait.fetches += own.calls;
    wait.time += own.total;
    wait.longest = std::max(wait.longest, own.total);
  }
  return wait;
}

Findings examine(const RuleContext& context, const Fetches& fetches) {
  const Profile& profile = context.profile;
  const Process& process = profile.main();
  if (fetches.places.size() < kMinFetches) return {};
  const Wait in_windows = wait_in_windows(context, fetches);
  Wait wait = wait_in_headline_steps(context, fetches).value_or(in_windows);
  // A single long fetch is left to the slow-step rule.
  if (share_of(wait.time - wait.longest, wait.whole - wait.longest) < kMinShare ||
      wait.time < kMinWait * wait.fetches)
    return {};
  Finding finding;
  const int64_t steps = std::max<int64_t>(wait.steps, 1);
  const Edit fix = [per_step = wait.time / steps](Scenario& scenario) {
    scenario.remove_data_wait(per_step, {});
  };
  const Nanos gain = predict(context, fix, kMinShare, finding);
  wait.cost = gain * steps;
  finding.is_minor = wait.share() < kMinShare || wait.each() < kMinWait;

  Activity fetching;
  for (const SpanPlace place : fetches.places)
    fetching.add(process, process.tracks[place.track].tid, process.span(place), process.span(place).length());

  const bool has_workers = profile.names[fetching.name].text.find("SingleProcess") == std::string::npos;
  const Producers producers =
      has_workers ? describe_workers(profile, context.typical) : describe_inline_loading(process, fetches);
  const bool ready = producers.workers > 0 && !fetches.restarts &&
                     share_of(time_behind(fetches, producers), in_windows.time) < kMajority;
  const bool unpacks = ready && share_of(fetching.on_cpu, fetching.measured) >= kMajority &&
                       in_windows.share() >= kMinShareIfReady;
  if (ready && !unpacks && (wait.share() < kMinShareIfReady || wait.each() < kMinWaitIfReady)) return {};

  if (producers.workers > 0 && wait.share() < kMinShareIfNotBusy && wait.each() < kMinWaitIfReady &&
      !are_busy(context, producers, std::ssize(fetches.places)))
    return {};

  const Interval seen = *std::ranges::max_element(fetches.time, {}, [&](const Interval& fetch) {
    return std::pair(fetch.end > context.shown.start && fetch.start < context.shown.end, fetch.length());
  });
  // The wait's times, as if they had been measured over the typical steps.
  const auto typical = [&](Nanos time) {
    return wait.steps > 0 ? time / wait.steps * context.typical_steps : time;
  };
  const Nanos cost = typical(wait.cost);
  const Nanos rest = typical(std::max(wait.whole - wait.cost, Nanos()));
  finding.title = fmt::format("The loop waits for data for {}, which is {} of its time.",
                              readable_cost(context, cost), readable_share(gain, context.one_step()));
  finding.line = profile.stacks.users_line(fetching.stack);
  finding.location = {process.pid, process.tracks[fetches.places.front().track].tid, seen};
  if (drives_gpu(context)) {
    add_evidence(finding, "The fetches take {}. Only the part in which the GPU is idle counts as waiting.",
                 readable_cost(context, typical(wait.time)));
  }
  if (!has_workers)
    add_evidence(finding, "The DataLoader has no workers, so the loop loads each batch itself.");
  const std::optional<SampledLoading> sampled =
      unpacks ? std::nullopt : explain_loading(context, has_workers, finding);
  if (sampled) {
    finding.fix = fix_for(context, producers, rest + cost, rest, sampled->is_blocked, sampled->spare_cores,
                          "this line");
  } else if (has_workers && producers.workers == 0) {
    add_evidence(finding, "The DataLoader has workers, but their activity was not recorded.");
    finding.fix = fmt::format(
        "Multiply num_workers by about {:.1f} if there are cores to spare, or make the dataset faster.",
        share_of(rest + cost, std::max(rest, Nanos(1))));
  } else if (unpacks) {
    add_evidence(finding,
                 "The workers keep up. The loop spends the time receiving and unpacking their batches.");
    finding.fix = "More workers will not help. Have collate_fn return a few large tensors, not many objects.";
  } else {
    const std::optional<Activity> cause = explain_producers(profile, producers, finding);
    const Activity timed = has_workers ? cause.value_or(Activity()) : fetching;
    finding.fix =
        fix_for(context, producers, rest + cost, rest,
                timed.measured > Nanos() ? std::optional(timed.blocks()) : std::nullopt, std::nullopt,
                cause ? readable_name(profile.names[cause->name].text) : "the dataset");
  }
  if (fetches.restarts && has_workers)
    finding.fix = "Most fetches begin or end an epoch. Keep one iterator, or set persistent_workers=True.";
  if (share_of(fetches.at_edges, in_windows.whole) >= kMinShare) {
    add_evidence(finding, "The first and last fetches of epochs take a further {}, which is not counted.",
                 readable_cost(context, fetches.at_edges));
  }
  return {finding};
}

}  // namespace

Findings find(const RuleContext& context) {
  const std::optional<Finding> restarts = find_worker_restarts(context);
  const std::vector<SpanPlace> all = loop_fetches(context);
  Findings findings;
  if (!all.empty()) {
    const RuleContext loop = with_gaps(with_gpu_data_only(context), all);
    const Fetches fetches = classify_fetches(loop, all);
    if (!restarts || !fetches.restarts) findings = examine(loop, fetches);
  } else if (const std::optional<Finding> wait = restarts ? std::nullopt : find_sampled_data_wait(context)) {
    findings.push_back(*wait);
  }
  if (restarts) findings.push_back(*restarts);
  return findings;
}

}  // namespace torchprof::rules::input_bound
