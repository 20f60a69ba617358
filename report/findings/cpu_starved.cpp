// Finds a job that wants more CPU than it is given. Other people's processes on a busy machine are not the
// job's fault, so waiting for a core is not enough.
#include "report/findings/evidence/sampled_loop.h"
#include "report/findings/rules.h"

namespace torchprof::rules::cpu_starved {
namespace {

constexpr double kMinThrottledShare = 0.15;
constexpr double kMinWaitingShare = 0.4;

std::string readable_cores(double cores) {
  return fmt::format("{:.3g} core{}", cores, cores == 1 ? "" : "s");
}

// One thread too many is common and harmless.
bool is_far_too_many(double wanted, double cores) {
  return std::round(wanted) >= std::max(2 * cores, cores + 2);
}

}  // namespace

Findings find(const RuleContext& context) {
  const Account& account = context.rank.account;
  if (!account.cpu || account.cpu->cores == 0 || account.loop_time < 2 * kMinSampledCost) return {};
  const CpuFigures& cpu = *account.cpu;
  const HostDelay waiting =
      delay_from(context, account.time_of(Cause::kCore), &Scenario::remove_wait_for_cores);
  const double share = share_of(waiting.time, account.loop_time);
  const auto threads = static_cast<int>(std::round(cpu.busy_threads));
  const auto fitting = static_cast<int>(std::max(cpu.usable_cores(), 1.0));
  const bool is_throttled =
      share_of(cpu.throttled, cpu.measured) >= kMinThrottledShare && share >= kMinThrottledShare;
  // The loop's thread may sleep at a barrier while the other threads of its pool wait for a core.
  const bool has_too_many_threads =
      is_far_too_many(cpu.busy_threads, cpu.usable_cores()) &&
      share_of(std::max(cpu.waited, cpu.throttled), cpu.used + cpu.waited) >= kMinWaitingShare &&
      delay_from(context, account.loop_time, &Scenario::remove_wait_for_cores).time * 4 > account.loop_time;
  const bool has_rivals = is_far_too_many(cpu.busy_threads + cpu.own_rivals, cpu.cores) &&
                          cpu.own_rivals > cpu.other_rivals && share >= kMinWaitingShare;
  if (!is_throttled && !has_too_many_threads && !has_rivals) return {};

  Finding finding;
  if (has_too_many_threads) {
    // Fewer threads would do the same work, so the time that they waste cannot be told from their waits.
    finding.title = fmt::format("{} threads compete for {}.", threads, readable_cores(cpu.usable_cores()));
    finding.fix = fmt::format(
        "Set OMP_NUM_THREADS={0} or call torch.set_num_threads({0}), or give the job more cores.", fitting);
  } else if (is_throttled) {
    finding.title =
        fmt::format("A CPU quota of {} holds the loop back for {}.", readable_cores(cpu.usable_cores()),
                    set_loop_saving(context, waiting, finding));
    finding.fix = "Raise the container's CPU limit.";
  } else {
    finding.title = fmt::format("The job is short of cores: the loop waits for one for {}.",
                                set_loop_saving(context, waiting, finding));
    add_evidence(finding, "About {:.0f} other processes of this job want the same cores.", cpu.own_rivals);
    finding.fix = "Give the job more cores, or run fewer processes and threads in it.";
  }
  add_evidence(finding, "The process may run on {}{}, and has {}.", readable_cores(cpu.cores),
               cpu.quota ? " with a quota of " + readable_cores(*cpu.quota) : "",
               counted(cpu.threads, "thread"));
  add_evidence(finding, "In {}, its threads ran for {} and waited for a core for {}.",
               readable_time(cpu.measured), readable_time(cpu.used), readable_time(cpu.waited));
  if (cpu.throttled > Nanos())
    add_evidence(finding, "Its cgroup was throttled for {}.", readable_time(cpu.throttled));
  return {finding};
}

}  // namespace torchprof::rules::cpu_starved
