// Finds a job that spends most of its run before its first step.
#include "report/findings/evidence/sampled_loop.h"
#include "report/findings/rules.h"

namespace torchprof::rules::slow_start {
namespace {

using namespace std::chrono_literals;

constexpr Nanos kMinOwnTime = 10s;
constexpr Nanos kMinImportTime = 60s;  // every job pays some seconds to import torch
constexpr double kMinShare = 0.5;
constexpr size_t kMaxLines = 3;

}  // namespace

Findings find(const RuleContext& context) {
  const RunPhases& phases = context.phases;
  const IntervalSet& start_up = phases[RunPart::kStartUp];
  const std::optional<RunAccount>& run = context.rank.account.run;
  if (!run || phases.thread() == nullptr || share_of(total_length(start_up), run->total) < kMinShare)
    return {};
  LineTotals own(phases.stacks());
  LineTotals importing(phases.stacks());
  phases.each_sample(start_up, [&](const Sample& sample, Nanos time) {
    const StackTask task = phases.roles()[sample].task;
    if (sample.state != ThreadState::kWaitingForCore && task != StackTask::kCompile)
      (task == StackTask::kImport ? importing : own).add(sample, time);
  });
  const Nanos before_torch = context.profile.samples.main()->life.start - start_up.front().start;
  const bool is_own =
      own.total() >= kMinOwnTime && (own.total() >= importing.total() || importing.total() < kMinImportTime);
  if (!is_own && importing.total() + before_torch < kMinImportTime) return {};

  const std::vector<SampledLine> lines = (is_own ? own : importing).longest_first();
  Finding finding;
  finding.title =
      fmt::format("Start-up takes {}, which is {} of the run. {} {}.", readable_time(total_length(start_up)),
                  readable_share(total_length(start_up), run->total),
                  is_own ? "The program's own set-up takes" : "Imports, and the time before them, take",
                  readable_time(is_own ? own.total() : importing.total() + before_torch));
  for (const SampledLine& line : first_n(lines, kMaxLines)) {
    if (line.time * 10 < lines.front().time) break;
    add_evidence(finding, "The program {} for {} at {}.", line.blocks() ? "waits" : "computes",
                 readable_time(line.time), readable_line(line));
  }
  if (!is_own) {
    add_evidence(finding, "{} passed before torch was loaded, which is when sampling begins.",
                 readable_time(before_torch));
    finding.fix =
        "Put the Python environment on a local disk, and precompile it with `python -m compileall`.";
  }
  if (lines.empty()) return {finding};
  const SampledLine line = cause_of_wait(context, lines.front(), start_up).value_or(lines.front());
  finding.line = line.line;
  finding.library = line.library;
  if (!is_own) return {finding};
  finding.recoverable = lines.front().time;
  finding.fix =
      line.blocks()
          ? "This line waits. Keep what it fetches on a local disk, or fetch it while the rest starts up."
          : "Do this line's work once, save the result, and load it in later runs.";
  return {finding};
}

}  // namespace torchprof::rules::slow_start
