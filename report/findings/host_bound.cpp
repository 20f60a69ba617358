// Finds lines that keep the loop from running operators, by computing in Python or by blocking.
#include "report/findings/evidence/sampled_loop.h"
#include "report/findings/rules.h"

namespace torchprof::rules::host_bound {
namespace {

using namespace std::chrono_literals;

constexpr double kMinShare = 0.15;
constexpr Nanos kMinPerStep = 1ms;
// A program without steps is often a script, for which a little Python is no fault.
constexpr double kMinShareWithoutSteps = 0.3;
constexpr Nanos kMinWithoutSteps = 2s;
// Calling an operator takes some Python, which is not the line's own work. This is a generous allowance.
constexpr Nanos kCostOfCall = 30us;
// Without recorded steps the calls cannot be counted, so a line must then run next to no operators.
constexpr int kMinRatioToOperators = 10;
constexpr size_t kMaxFindings = 3;
constexpr size_t kMaxOtherLines = 3;

// Under a trainer, one line of the user's runs everything, so what happens outside the model is judged apart.
struct Site {
  std::string_view file;
  std::string_view function;
  int line = 0;  // 0 for the whole function
  bool in_model = false;
  auto operator<=>(const Site&) const = default;
};

struct Candidate {
  LineTotals lines;
  Nanos computing{};
  Nanos blocked{};
  Nanos in_operators{};
  Nanos allowance{};

  [[nodiscard]] Nanos cost() const { return blocked + std::max(computing - allowance, Nanos()); }
};

class Candidates {
 public:
  // With `by_function`, the lines of each function form one candidate.
  Candidates(const RuleContext& context, bool by_function, const Findings& known)
      : context_(context), by_function_(by_function) {
    const RunPhases& phases = context.phases;
    phases.each_sample(phases.loop(), [&](const Sample& sample, Nanos time) {
      if (sample.stack == StackIndex::kNone) return;
      const Frame& line = line_of(phases.stacks(), sample.stack);
      const auto is_here = [&](const Finding& finding) { return is_same_line(*finding.line, line); };
      if (std::ranges::any_of(known, is_here) || (by_function && line.function == "<module>")) return;
      Candidate& candidate = sites_
                                 .try_emplace(site_of(line, phases.roles()[sample].in_model),
                                              Candidate{LineTotals(phases.stacks())})
                                 .first->second;
      const Cause cause = phases.roles().cause_of(sample);
      if (cause == Cause::kOperators) candidate.in_operators += time;
      if (cause != Cause::kPython && cause != Cause::kBlocked) return;
      (cause == Cause::kPython ? candidate.computing : candidate.blocked) += time;
      candidate.lines.add(sample, time);
    });
    context.typical_steps > 0 ? allow_for_calls() : allow_for_operator_time();
  }

  [[nodiscard]] std::vector<const Candidate*> costliest_first() const {
    auto all = transformed(sites_, [](const auto& entry) { return &entry.second; });
    std::ranges::stable_sort(all, std::greater(), &Candidate::cost);
    return all;
  }

 private:
  [[nodiscard]] Site site_of(const Frame& frame, bool in_model) const {
    return by_function_ ? Site{frame.file, frame.function, 0, in_model}
                        : Site{frame.file, {}, frame.line, in_model};
  }

  void allow_for_calls() {
    const Stacks& stacks = context_.profile.stacks;
    if (stacks.size() <= 1) return allow_for_operator_time();
    const Nanos each = kCostOfCall * context_.rank.account.loop_steps / context_.typical_steps;
    each_span(context_.profile.main(), [&](const Span& span) {
      if (span.stack == StackIndex::kNone || span.backward || !begins_in(context_.typical, span)) return;
      const auto site =
          sites_.find(site_of(line_of(stacks, span.stack), stacks.module(span.stack) != ModuleIndex::kNone));
      if (site != sites_.end()) site->second.allowance += each;
    });
  }

  void allow_for_operator_time() {
    for (auto& [site, candidate] : sites_) {
      if (candidate.computing < candidate.in_operators * kMinRatioToOperators)
        candidate.allowance = candidate.computing;
    }
  }

  const RuleContext& context_;
  bool by_function_;
  std::map<Site, Candidate> sites_;
};

bool is_large(const RankSummary& rank, Nanos delay) {
  const int64_t steps = rank.account.loop_steps;
  const double share = share_of_loop(rank.account, delay);
  return steps == 0 ? share >= kMinShareWithoutSteps && delay >= kMinWithoutSteps
                    : share >= kMinShare && delay >= kMinSampledCost && delay >= kMinPerStep * steps;
}

// Says so if the line takes its time in only some of the steps.
void describe_recurrence(const RuleContext& context, const SampledLine& line, Finding& finding) {
  const std::vector<LoopLine>& placed = context.rank.account.loop_lines;
  const auto own =
      std::ranges::find_if(placed, [&](const LoopLine& each) { return is_same_line(each.line, line.line); });
  const int64_t steps = context.rank.account.loop_steps;
  if (own != placed.end() && total_length(own->pauses) >= line.time * 9 / 10 && own->paused_steps > 0 &&
      4 * own->paused_steps <= 3 * steps)
    add_evidence(finding, "The time comes in {} of {}.", own->paused_steps, counted(steps, "step"));
}

Finding describe(const RuleContext& context, const Candidate& candidate) {
  const std::vector<SampledLine> lines = candidate.lines.longest_first();
  const SampledLine& line = lines.front();
  const RunPhases& phases = context.phases;
  const HostDelay delay = delay_in_samples(context, candidate.cost(), [&](const Sample& sample) {
    return sample.stack != StackIndex::kNone && !phases.roles().runs_operator(sample) &&
           candidate.lines.time_of(line_of(phases.stacks(), sample.stack)) > Nanos();
  });
  Finding finding{.min_share = kMinShare, .is_minor = !is_large(context.rank, delay.time)};
  const std::string cost = set_loop_saving(context, delay, finding);
  const std::optional<SampledLine> cause = cause_of_wait(context, line, context.phases.loop());
  const std::string subject = lines.size() > 1 ? readable_name(line.line.function) + "()"
                                               : fmt::format("Line {} of {}", line.line.line,
                                                             readable_name(base_name(line.line.file)));
  const std::string_view verb = context.phases.roles()[line.longest].task == StackTask::kCheckpoint
                                    ? "saves checkpoints"
                                : cause         ? "waits on another thread or process"
                                : line.blocks() ? "blocks"
                                                : "computes";
  finding.title = fmt::format("{} {} for {}, outside any operator.", subject, verb, cost);
  for (const SampledLine& each : first_n(lines, 1 + kMaxOtherLines))
    add_evidence(finding, "The loop's thread spends {} at {}.", readable_time(each.time),
                 readable_line(each));
  describe_recurrence(context, line, finding);
  if (context.replay.graph().has_device_work && delay.time * 100 < candidate.cost() * 99)
    add_evidence(finding, "Only the part in which the GPU is idle counts.");
  blame(context, line, finding);
  finding.fix = advice_for(context, line);
  if (cause) {
    add_evidence(finding, "Meanwhile another thread or process spends {} at {}.", readable_time(cause->time),
                 readable_line(*cause));
    blame(context, *cause, finding);
    finding.fix =
        "The loop waits for this line's result. Make the line faster, or run more copies of it at once.";
  }
  return finding;
}

// A C++ program has no samples, so its gaps between operators serve. They are known only in windows.
Findings find_long_gap(const RuleContext& context) {
  const std::vector<HostLine>& gaps = context.rank.account.host_lines;
  const Nanos recorded = total_length(intersect(context.phases.loop(), context.profile.main().windows));
  if (gaps.empty() || !gaps.front().previous || recorded <= Nanos()) return {};
  const HostLine& gap = std::ranges::max(gaps, {}, &HostLine::in_loop);
  // One long gap is left to the slow-step rule.
  const double share = share_of(gap.in_loop - gap.longest.time, recorded - gap.longest.time);
  const HostDelay delay =
      delay_from(context, scaled(context.rank.account.loop_time, share),
                 [](Scenario& scenario, Nanos per_step) { scenario.remove_host_time(per_step, {}); });
  if (!is_large(context.rank, delay.time)) return {};
  Finding finding{.line = gap.previous};
  finding.title =
      fmt::format("The loop spends {} between two operators.", set_loop_saving(context, delay, finding));
  add_evidence(finding, "The gap comes after the operator at {}, and before the operator at {}.",
               readable_frame(*gap.previous), readable_frame(gap.line));
  finding.fix =
      "Make the code between those two lines faster, run it less often, or move it to another thread.";
  return {finding};
}

}  // namespace

Findings find(const RuleContext& context) {
  if (context.phases.thread() == nullptr) return find_long_gap(context);
  Findings findings;
  Findings known;  // with the lines of the loop's thread, even where a finding names another thread's
  for (const bool by_function : {false, true}) {
    const Candidates candidates(context, by_function, known);
    for (const Candidate* candidate : candidates.costliest_first()) {
      if (findings.size() == kMaxFindings || !is_large(context.rank, candidate->cost())) break;
      findings.push_back(describe(context, *candidate));
      known.push_back({.line = candidate->lines.longest_first().front().line});
    }
  }
  return findings;
}

}  // namespace torchprof::rules::host_bound
