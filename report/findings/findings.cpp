#include "report/findings/findings.h"

#include <set>

#include "report/findings/rules.h"
#include "report/ranks/rank_comparison.h"

namespace torchprof {
namespace {

template <typename Input>
struct Rule {
  std::string_view id;
  Findings (*find)(const Input&);
};

// Fixes are applied to the graph in this order, because a kernel's precision decides what the later ones
// gain.
constexpr auto kRankRules = std::to_array<Rule<RuleContext>>({
    {"input-bound", rules::input_bound::find},
    {"tensor-cores-unused", rules::tensor_cores_unused::find},
    {"full-precision", rules::full_precision::find},
    {"misaligned-shape", rules::misaligned_shape::find},
    {"unfused-attention", rules::unfused_attention::find},
    {"layout-conversion", rules::layout_conversion::find},
    {"copy-in-loop", rules::copy_in_loop::find},
    {"unfused-optimizer", rules::unfused_optimizer::find},
    {"unfused-elementwise", rules::unfused_elementwise::find},
    {"launch-bound", rules::launch_bound::find},
    {"sync-in-loop", rules::sync_in_loop::find},
    {"pageable-copy", rules::pageable_copy::find},
    {"allocator-churn", rules::allocator_churn::find},
    {"changing-shapes", rules::changing_shapes::find},
    {"no-kv-cache", rules::no_kv_cache::find},
    {"exposed-communication", rules::buffer_broadcast::find},
    {"throttled", rules::throttled::find},
    {"recompilation", rules::recompilation::find},
    {"slow-step", rules::slow_step::find},
    {"slow-request", rules::slow_request::find},
    {"host-bound", rules::host_bound::find},
    {"garbage-collection", rules::garbage_collection::find},
    {"gil-contention", rules::gil_contention::find},
    {"cpu-starved", rules::cpu_starved::find},
    {"slowing-down", rules::slowing_down::find},
    {"slow-start", rules::slow_start::find},
    {"validation-heavy", rules::validation_heavy::find},
    {"debug-mode", rules::debug_mode::find},
    {"memory-growth", rules::memory_growth::find},
    {"memory-near-limit", rules::memory_near_limit::find},
    {"unfinished", rules::unfinished::find},
});

constexpr std::string_view kIdleId = "gpu-idle";

constexpr auto kRunRules = std::to_array<Rule<Summary>>({
    {"unfinished", rules::hang::find},
    {"straggler", rules::straggler::find},
    {"straggler", rules::late_pauses::find},
    {"exposed-communication", rules::exposed_communication::find},
});

// A job that died or hangs is listed first. A debugging aid comes next, because it distorts every other
// figure. The findings with the largest estimated saving follow.
auto priority(const Finding& finding) {
  return std::tuple(finding.id == "unfinished", finding.id == "debug-mode", finding.recoverable);
}

// Several rules can see the same lost time. Of two findings at one line, the one with the earlier id here
// says more.
constexpr auto kMostSpecificFirst =
    std::to_array<std::string_view>({"straggler", "garbage-collection", "slowing-down", "recompilation",
                                     "input-bound", "slow-request", "slow-step", "host-bound"});

bool repeats(const Finding& finding, const Finding& other) {
  if (other.is_minor) return false;
  if (finding.id == kIdleId) return other.id == "straggler";
  if (finding.id == "slowing-down" && other.id == "no-kv-cache") return true;
  if (finding.id == "slow-step" && other.id == "validation-heavy")
    return finding.line && other.line && is_same_line(*finding.line, *other.line);
  // A send or a receive cannot tell a transfer from a wait for a late peer.
  if (finding.id == "exposed-communication" && other.id == "straggler")
    return other.recoverable.value_or(Nanos()) * 4 >= finding.recoverable.value_or(Nanos()) * 3 && other.line;
  const auto* own = std::ranges::find(kMostSpecificFirst, finding.id);
  const auto* others = std::ranges::find(kMostSpecificFirst, other.id);
  if (own == kMostSpecificFirst.end() || others > own || !finding.line || !other.line ||
      !is_same_line(*finding.line, *other.line))
    return false;
  if (own == others) return finding.id == "straggler" && &other < &finding;
  const bool same_rank =
      finding.rank == other.rank || std::ranges::count(other.other_ranks, finding.rank) != 0;
  return same_rank && other.recoverable.value_or(Nanos()) * 2 >= finding.recoverable.value_or(Nanos());
}

bool is_same_on_other_rank(const Finding& a, const Finding& b) {
  const auto place = [](const Finding& finding) {
    return finding.line ? std::pair(finding.line->file, finding.line->line) : std::pair(std::string(), 0);
  };
  return a.id == b.id && a.rank != b.rank && a.id != "straggler" &&
         (a.id != "debug-mode" || a.title == b.title) && place(a) == place(b) &&
         std::ranges::count(a.other_ranks, b.rank) == 0;
}

// The rules that look at operators name the line that called them, which may be inside an installed package.
// The finding then gets the user's own line from which most of that line's operators were reached.
void name_own_line(const Profile& profile, Finding& finding) {
  if (!finding.line || finding.line->is_own() || finding.library) return;
  const Stacks& stacks = profile.stacks;
  std::map<FrameIndex, int64_t> calls;
  each_span(profile.main(), [&](const Span& span) {
    const FrameIndex own = stacks.own_frame(span.stack);
    if (own != stacks.users_frame(span.stack) &&
        is_same_line(stacks[stacks.users_frame(span.stack)], *finding.line))
      ++calls[own];
  });
  if (!calls.empty()) finding.library = std::exchange(finding.line, stacks[largest_entry(calls).first]);
}

// A trace's profiler slows the host by an unknown amount, and can make a GPU-bound job look host-bound.
// Returns what the fix would gain if the host's calls took half their time.
Nanos gain_with_faster_host(const Replay& replay, const Edit& edit) {
  const std::vector<Edit> edits = {[](Scenario& scenario) {
                                     scenario.scale_tasks(
                                         [](const Task& task, const TaskSource& /*source*/) {
                                           return task.on_host() && task.kind != TaskKind::kFetch &&
                                                  task.recorded.length() < std::chrono::milliseconds(1);
                                         },
                                         0.5);
                                   },
                                   edit};
  return replay.predict(first_n(edits, 1)) - replay.predict(edits);
}

void allow_for_profiler_of_trace(const RuleContext& context, Finding& finding) {
  if (context.rank.is_recording || !finding.is_minor || !finding.edit ||
      std::ranges::count(kKernelFixes, finding.id) == 0)
    return;
  const Nanos gain = gain_with_faster_host(context.replay, finding.edit);
  if (share_of(gain, context.one_step()) < finding.min_share) return;
  finding.is_minor = false;
  add_evidence(finding,
               "The host limits the step in this trace, but its profiler slows the host. With a host twice "
               "as fast, the fix would save {}.",
               readable_time(gain));
}

void add_range(const RuleContext& context, Finding& finding) {
  const Replay& replay = context.replay;
  if (!finding.edit || finding.is_minor || !finding.recoverable) return;
  if (!replay.is_trusted()) {
    finding.recoverable = finding.recoverable_per_step = std::nullopt;
    finding.step_share = std::nullopt;
    return add_evidence(finding,
                        "The replay does not reproduce the recorded steps, so these times are rough, and no "
                        "saving is given.");
  }
  if (const Nanos least = replay.timing().least_step;
      least > Nanos() && replay.predict({&finding.edit, 1}) == least)
    add_evidence(finding, "The GPU is idle for only {} of the time, which limits the saving.",
                 readable_share(replay.step() - least, replay.step()));
  // Only the edits of GPU work have figures that are uncertain.
  if (!replay.graph().has_device_work) return;
  const Nanos likely = finding.recoverable_per_step.value_or(*finding.recoverable);
  const Nanos worst = replay.gain(finding.edit, Outlook::kWorst);
  const Nanos best = replay.gain(finding.edit, Outlook::kBest);
  if (readable_time(worst) != readable_time(best)) finding.range = std::minmax({worst, likely, best});
}

}  // namespace

std::vector<Finding> examine_rank(const Profile& profile, const Attribution& attribution,
                                  const RankSummary& rank, const Replay& replay) {
  RuleContext context{profile, attribution, rank, replay.phases(), replay, profile.main().windows};
  if (rank.loop && rank.loop->shown_step) {
    context.typical = rank.loop->typical;
    context.typical_steps = rank.loop->typical_steps;
    context.shown = *rank.loop->shown_step;
  } else if (!context.typical.empty()) {
    context.shown = hull(context.typical.front(), context.typical.back());
  }
  std::vector<Finding> findings;
  const auto add = [&](std::string_view id, Findings found) {
    for (Finding& finding : found) {
      finding.id = id;
      finding.rank = profile.rank;
      name_own_line(profile, finding);
      allow_for_profiler_of_trace(context, finding);
      add_range(context, finding);
      findings.push_back(std::move(finding));
    }
  };
  for (const auto& rule : kRankRules) add(rule.id, rule.find(context));
  add(kIdleId, rules::gpu_idle::find(context, findings));
  // Two fixes must not take the same time off the graph.
  for (Finding& finding : findings) {
    if (std::ranges::any_of(findings,
                            [&](const Finding& other) { return other.edit && repeats(finding, other); }))
      finding.edit = nullptr;
  }
  return findings;
}

std::vector<std::string_view> finding_ids() {
  std::set<std::string_view> ids = {kIdleId};
  for (const auto& rule : kRankRules) ids.insert(rule.id);
  for (const auto& rule : kRunRules) ids.insert(rule.id);
  return {ids.begin(), ids.end()};
}

std::vector<Finding> examine_run(const Summary& summary) {
  std::vector<Finding> findings;
  for (const RankSummary& rank : summary.ranks)
    std::ranges::copy(rank.findings, std::back_inserter(findings));
  for (const auto& rule : kRunRules) {
    Findings found = rule.find(summary);
    // The diagnosis of a hang replaces what each rank saw of it.
    if (rule.id == "unfinished" && !found.empty())
      std::erase_if(findings, [&](const Finding& finding) { return finding.id == rule.id; });
    for (Finding& finding : found) findings.emplace_back(std::move(finding)).id = rule.id;
  }
  std::vector<Finding> distinct;
  std::ranges::copy_if(findings, std::back_inserter(distinct), [&](const Finding& finding) {
    return std::ranges::none_of(findings, [&](const Finding& other) { return repeats(finding, other); });
  });
  findings = std::move(distinct);
  std::ranges::stable_sort(findings, {}, &Finding::rank);
  std::ranges::stable_sort(findings, std::greater(), priority);
  std::vector<Finding> ranked;
  for (Finding& finding : findings) {
    const auto duplicate = std::ranges::find_if(
        ranked, [&](const Finding& kept) { return is_same_on_other_rank(kept, finding); });
    if (duplicate == ranked.end()) {
      ranked.push_back(std::move(finding));
    } else {
      duplicate->other_ranks.push_back(finding.rank);
    }
  }
  for (Finding& finding : ranked) {
    std::ranges::sort(finding.other_ranks);
    if (finding.other_ranks.empty() || finding.id == "straggler") continue;
    add_evidence(finding, "These figures are those of rank {}. The same problem is on {}.", finding.rank,
                 name_ranks(finding.other_ranks));
  }
  return ranked;
}

}  // namespace torchprof
