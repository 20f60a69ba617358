// Finds a busy GPU that is held below its clock. Reaching the default power limit under full load is normal.
#include "report/findings/rules.h"

namespace torchprof::rules::throttled {
namespace {

constexpr int64_t kMinReadings = 3;
constexpr double kMinBusyShare = 0.5;
constexpr double kMinLimitedShare = 0.25;
constexpr double kMaxClockShare = 0.9;
constexpr double kMaxLoweredLimit = 0.9;  // as a share of the default power limit

struct Wording {
  ClockLimit limit;
  std::string_view cause;
  std::string_view fix;
};

// The gravest cause is first.
constexpr auto kWordings = std::to_array<Wording>({
    {ClockLimit::kHeat, "it is too hot", "Have this machine's cooling checked, or run on another machine."},
    {ClockLimit::kHardware, "its hardware is slowing it down",
     "Have this machine's power supply checked, or run on another machine."},
    {ClockLimit::kPowerCap, "its power limit has been lowered",
     "Raise the power limit with nvidia-smi --power-limit, if it was not lowered on purpose."},
    {ClockLimit::kClockSetting, "its clock has been set lower",
     "Reset the clock with nvidia-smi --reset-gpu-clocks and --reset-applications-clocks, if it was not set "
     "on purpose."},
});

bool is_abnormal(const DeviceStateFigures& state, ClockLimit limit) {
  if (state.limited[static_cast<size_t>(limit)] < kMinLimitedShare) return false;
  return limit != ClockLimit::kPowerCap ||
         (state.limit_watts &&
          *state.limit_watts <= kMaxLoweredLimit * state.default_limit_watts.value_or(0));
}

}  // namespace

// The gain is not predicted, because a kernel that waits for memory does not follow the clock.
Findings find(const RuleContext& context) {
  Findings findings;
  for (const DeviceStateFigures& state : context.rank.device_states) {
    const auto* wording =
        std::ranges::find_if(kWordings, [&](const Wording& each) { return is_abnormal(state, each.limit); });
    if (wording == kWordings.end() || state.readings < kMinReadings ||
        state.busy_share.value_or(0) < kMinBusyShare || !state.clock_mhz || !state.max_clock_mhz ||
        *state.clock_mhz > kMaxClockShare * *state.max_clock_mhz)
      continue;
    Finding& finding = findings.emplace_back();
    finding.title = fmt::format("GPU {} runs at {:.0f} of its {:.0f} MHz, because {}.", state.device,
                                *state.clock_mhz, *state.max_clock_mhz, wording->cause);
    finding.fix = wording->fix;
    add_evidence(finding, "NVML gave that reason in {:.0f}% of {}.",
                 100 * state.limited[static_cast<size_t>(wording->limit)],
                 counted(state.readings, "reading"));
    if (state.celsius) add_evidence(finding, "The GPU reached {:.0f} °C.", *state.celsius);
    if (state.watts && state.limit_watts && state.default_limit_watts)
      add_evidence(finding, "It draws {:.0f} W. Its limit is {:.0f} W, and the default is {:.0f} W.",
                   *state.watts, *state.limit_watts, *state.default_limit_watts);
  }
  return findings;
}

}  // namespace torchprof::rules::throttled
