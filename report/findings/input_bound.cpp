// The loop waits for its DataLoader.
#include <fmt/format.h>

#include <cmath>

#include "report/findings/evidence/host_lead.h"
#include "report/findings/rules.h"
#include "report/io/readable.h"

namespace torchprof {
namespace {

constexpr double kMinShare = 0.10;
// Taking a batch from a worker costs about this much, so a shorter wait cannot be won back.
constexpr std::chrono::milliseconds kMinWait(1);
constexpr size_t kMinFetches = 2;
// A busy machine is slow to hand over batches that are ready. Such waits must be this bad to count.
constexpr double kMinShareIfReady = 0.5;
constexpr std::chrono::milliseconds kMinWaitIfReady(50);
// A worker that keeps up is woken by a fetch, and may well finish within it. So that alone proves little,
// unless the workers are busy throughout: never silent for a quarter of the time that a batch has.
constexpr double kBusyShare = 0.8;
constexpr int64_t kSilencesPerBatch = 4;
constexpr double kMinShareIfUnseen = 0.4;
constexpr double kMaxWorkers = 32;
constexpr double kHeadroom = 1.25;  // batches vary, and a worker that only just keeps up falls behind
// The share from which one activity is the cause, and from which a thread counts as computing.
constexpr double kMax = 0.5;

struct Fetches {
  std::vector<SpanPlace> places;
  IntervalSet time;
  Nanos at_edges{};       // in the first and last fetches of epochs, which are not among the others
  bool restarts = false;  // most fetches begin or end an epoch, so those are among the others
};

// Where a range marks the steps, their fetches lie between them. Then a step counts only with the gap before
// it, and not if that was unrecorded or has so many fetches that it must hold validation.
RuleContext with_gaps(RuleContext context, const std::vector<SpanPlace>& fetches) {
  const Loop& loop = context.profile.loop;
  const Process& process = context.profile.main();
  if (context.typical_steps == 0 || loop.source == StepSource::kOptimizer) return context;
  const auto fetches_before = [&](Nanos time) {
    return std::ranges::lower_bound(fetches, time, {},
                                    [&](SpanPlace place) { return process.span(place).start; }) -
           fetches.begin();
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
  context.typical = unite(std::move(time));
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

Fetches sort_fetches(const RuleContext& context, const std::vector<SpanPlace>& all) {
  const Process& process = context.profile.main();
  std::vector<Nanos> starts;
  starts.reserve(all.size());
  for (const SpanPlace place : all) starts.push_back(process.span(place).start);
  std::vector<bool> at_edge(all.size());
  for (const Nanos epoch : epoch_starts(context.profile, process.tracks[all.front().track])) {
    const auto next = static_cast<size_t>(std::ranges::upper_bound(starts, epoch) - starts.begin());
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

// An operator or range that makes batches.
struct Activity {
  NameIndex name{};
  StackIndex stack{};
  Nanos time{};
  // Of the calls whose CPU time is known.
  Nanos measured{};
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
  [[nodiscard]] bool blocks() const { return measured > Nanos() && share_of(on_cpu, measured) < kMax; }
};

// Whoever makes the batches: the workers, or without any the fetches themselves.
struct Makers {
  int64_t workers = 0;  // the most at one time
  std::map<NameIndex, Activity> activities;
  Nanos time{};                 // that they had
  std::vector<Nanos> progress;  // when workers finished something, in order
};

Makers describe_workers(const Profile& profile, const IntervalSet& loop) {
  Makers makers;
  std::vector<std::pair<Nanos, int>> changes;
  for (size_t i = 1; i < profile.processes.size(); ++i) {
    const Process& process = profile.processes[i];
    Interval life = kNoTime;
    for (const Track& track : process.tracks) {
      for (const Span& span : track.spans) {
        if (span.parent != kNoParent || track.lane != 0 || !touches(loop, span)) continue;
        life = hull(life, span);
        makers.activities[span.name].add(process, track.tid, span, length_within(loop, span));
        makers.progress.push_back(span.end);
      }
    }
    if (life != kNoTime) changes.insert(changes.end(), {{life.start, 1}, {life.end + Nanos(1), -1}});
  }
  std::ranges::sort(changes);
  int64_t alive = 0;
  for (const auto& [time, change] : changes) makers.workers = std::max(makers.workers, alive += change);
  makers.time = total_length(loop) * makers.workers;
  std::ranges::sort(makers.progress);
  return makers;
}

Makers describe_own_loading(const Process& process, const Fetches& fetches) {
  Makers makers{.time = total_length(fetches.time)};
  for (const SpanPlace place : fetches.places) {
    const Track& track = process.tracks[place.track];
    for (size_t i = place.span + 1; i < track.spans.size() && track.spans[i].start < process.span(place).end;
         ++i) {
      const Span& span = track.spans[i];
      if (span.parent == place.span)
        makers.activities[span.name].add(process, track.tid, span, length_within(fetches.time, span));
    }
  }
  return makers;
}

bool are_busy(const RuleContext& context, const Makers& makers, int64_t batches) {
  const Nanos silence = makers.time / batches / kSilencesPerBatch;
  Nanos busy{};
  for (size_t i = 1; i < context.profile.processes.size(); ++i) {
    std::vector<Interval> signs;
    for (const Track& track : context.profile.processes[i].tracks) {
      for (const Span& span : track.spans) {
        if (span.parent == kNoParent) signs.push_back({span.start, span.end + silence});
      }
    }
    busy += total_length(intersect(unite(std::move(signs)), context.typical));
  }
  return share_of(busy, makers.time) >= kBusyShare;
}

// The part of the fetches in which the workers were still making something.
Nanos time_behind(const Fetches& fetches, const Makers& makers) {
  Nanos behind{};
  for (const Interval& fetch : fetches.time) {
    const auto after = std::ranges::upper_bound(makers.progress, fetch.end);
    if (after != makers.progress.begin()) behind += std::max(*(after - 1) - fetch.start, Nanos());
  }
  return behind;
}

Nanos gpu_idle_within(const RuleContext& context, const IntervalSet& time) {
  std::vector<Interval> busy;
  for (const PlacedEvent& placed : context.attribution.front().events()) {
    if (placed.is_work()) busy.push_back(*placed.event);
  }
  return total_length(subtract(intersect(time, context.profile.main().gpu.windows), unite(std::move(busy))));
}

// Returns the activity that takes most of the makers' time, if one does.
std::optional<Activity> explain_makers(const Profile& profile, const Makers& makers, Finding& finding) {
  const std::string who = makers.workers == 0 ? "The fetches spend {} of their time"
                          : makers.workers == 1
                              ? "The one worker spends {} of its time"
                              : fmt::format("The {} workers spend {{}} of their time", makers.workers);
  const auto spend = [&](Nanos time) {
    return fmt::format(fmt::runtime(who), readable_share(time, makers.time));
  };
  Activity longest;
  Nanos seen{};
  for (const auto& [name, activity] : makers.activities) {
    seen += activity.time;
    if (activity.time > longest.time) longest = activity;
  }
  if (share_of(seen, makers.time) < kMax) {
    finding.evidence.push_back(
        spend(makers.time - seen) +
        " outside any operator or range. A record_function in the dataset would show where.");
    return std::nullopt;
  }
  const std::optional<Frame> line = users_line_of(profile, longest.stack);
  std::string sentence = spend(longest.time) + " in " + readable_call(profile.names[longest.name].text, line);
  if (longest.measured > Nanos()) {
    sentence += fmt::format(", which is {}: it is on a CPU for {} of that",
                            longest.blocks() ? "waiting, not computing" : "computing",
                            readable_share(longest.on_cpu, longest.measured));
  }
  finding.evidence.push_back(sentence + ".");
  if (share_of(longest.time, makers.time) < kMax) return std::nullopt;
  if (line) finding.line = line;
  return longest;
}

// To keep up, the workers must make a batch in the time that the step takes once it no longer waits.
std::string advise(const RuleContext& context, const Makers& makers, Nanos rest, std::optional<bool> blocks,
                   const std::string& cause) {
  const double needed = std::max(std::ceil(kHeadroom * share_of(makers.time, std::max(rest, Nanos(1)))),
                                 static_cast<double>(makers.workers + 1));
  const std::string_view cores =
      !blocks   ? "If the loading computes, each needs a free core."
      : *blocks ? "They mostly wait, so more will help unless the storage or the cores are already saturated."
                : "The loading computes, so more will help only if each has a free core.";
  if (needed > kMaxWorkers) {
    return fmt::format(
        "Make {} faster, or cache its results: the rest of the loop takes only {}, and it would take more "
        "than "
        "{} workers to keep up. Raising num_workers shortens the wait in proportion. {}",
        cause, readable_cost(context, rest), kMaxWorkers, cores);
  }
  return fmt::format("Give the DataLoader num_workers={} or more, or make {} faster. {}", needed, cause,
                     cores);
}

Findings examine(const RuleContext& context, const Fetches& fetches) {
  const Profile& profile = context.profile;
  const Process& process = profile.main();
  if (fetches.places.size() < kMinFetches) return {};
  const Nanos whole = total_length(context.typical) - fetches.at_edges;
  const Nanos wait = total_length(fetches.time);
  const Nanos cost = drives_gpu(context) ? gpu_idle_within(context, fetches.time) : wait;
  const Nanos each = cost / std::ssize(fetches.places);
  Activity own;
  Nanos longest{};
  for (const SpanPlace place : fetches.places) {
    own.add(process, process.tracks[place.track].tid, process.span(place), process.span(place).length());
    longest = std::max(longest, length_within(fetches.time, process.span(place)));
  }
  // One long fetch is a slow step, not a slow loader.
  if (share_of(std::min(cost, wait - longest), whole - longest) < kMinShare ||
      share_of(cost, whole) < kMinShare || each < kMinWait)
    return {};

  const bool has_workers = profile.names[own.name].text.find("SingleProcess") == std::string::npos;
  const Makers makers =
      has_workers ? describe_workers(profile, context.typical) : describe_own_loading(process, fetches);
  const bool ready =
      makers.workers > 0 && !fetches.restarts && share_of(time_behind(fetches, makers), wait) < kMax;
  const bool unpacks =
      ready && share_of(own.on_cpu, own.measured) >= kMax && share_of(cost, whole) >= kMinShareIfReady;
  if (ready && !unpacks && (share_of(cost, whole) < kMinShareIfReady || each < kMinWaitIfReady)) return {};

  if (makers.workers > 0 && share_of(cost, whole) < kMinShareIfUnseen && each < kMinWaitIfReady &&
      !are_busy(context, makers, std::ssize(fetches.places)))
    return {};

  const Interval seen = *std::ranges::max_element(fetches.time, {}, [&](const Interval& fetch) {
    return std::pair(fetch.end > context.shown.start && fetch.start < context.shown.end, fetch.length());
  });
  Finding finding{
      .title = fmt::format("The loop waits for data for {}, which is {} of its time.",
                           readable_cost(context, wait), readable_share(wait, total_length(context.typical))),
      .line = users_line_of(profile, own.stack),
      .location = TimelineLocation{process.pid, process.tracks[fetches.places.front().track].tid, seen}};
  context.extrapolate(cost, finding);
  if (drives_gpu(context)) {
    finding.evidence.push_back(fmt::format("The GPU is idle meanwhile for {}, and only that can be won back.",
                                           readable_cost(context, cost)));
  }
  if (!has_workers)
    finding.evidence.emplace_back("The DataLoader has no workers, so the loop makes each batch itself.");
  if (has_workers && makers.workers == 0) {
    finding.evidence.emplace_back("The DataLoader has workers, but nothing of theirs was recorded.");
    finding.fix = fmt::format(
        "Multiply num_workers by about {:.1f} if there are cores to spare, or make the dataset faster.",
        share_of(whole, std::max(whole - cost, Nanos(1))));
  } else if (unpacks) {
    finding.evidence.emplace_back(
        "The workers keep up. The time goes in receiving and unpacking their batches.");
    finding.fix = "More workers will not help. Have collate_fn return a few large tensors, not many objects.";
  } else {
    const std::optional<Activity> cause = explain_makers(profile, makers, finding);
    const Activity timed = has_workers ? cause.value_or(Activity()) : own;
    finding.fix = advise(context, makers, whole - cost,
                         timed.measured > Nanos() ? std::optional(timed.blocks()) : std::nullopt,
                         cause ? readable_name(profile.names[cause->name].text) : "the dataset");
  }
  if (fetches.restarts && has_workers)
    finding.fix = "Most fetches begin or end an epoch. Keep one iterator, or set persistent_workers=True.";
  if (share_of(fetches.at_edges, whole) >= kMinShare) {
    finding.evidence.push_back(
        fmt::format("The first and last fetches of epochs take a further {}, which is not counted.",
                    readable_cost(context, fetches.at_edges)));
  }
  return {finding};
}

}  // namespace

Findings find_input_bound(const RuleContext& context) {
  const std::vector<SpanPlace> all = loops_fetches(context);
  if (all.empty()) return {};
  const RuleContext loop = with_gaps(drives_gpu(context) ? where_gpu_is_known(context) : context, all);
  return examine(loop, sort_fetches(loop, all));
}

}  // namespace torchprof
