#include "collector/config/schedule.h"

#include <bit>

#include "collector/base/text.h"
#include "collector/recording/markers.h"

namespace torchprof {
namespace {

// Far beyond any real job, and small enough that sums cannot overflow.
constexpr int64_t kMaxSteps = 1'000'000'000'000;
constexpr double kMaxNanos = 1e17;
constexpr int64_t kStepsPerDoubling = 3;

template <int64_t Schedule::*kField>
bool count(std::string_view value, Schedule& schedule) {
  schedule.*kField = parse_number<int64_t>(value).value_or(-1);
  return schedule.*kField >= 0 && schedule.*kField <= kMaxSteps;
}

template <Nanos Schedule::*kField, int kMin>
bool time(std::string_view value, Schedule& schedule) {
  schedule.*kField = parse_duration(value == "0" ? "0s" : value).value_or(Nanos(-1));
  return schedule.*kField >= Nanos(kMin);
}

bool last(std::string_view value, Schedule& schedule) {
  if (parse_duration(value)) return time<&Schedule::last_time, 1>(value, schedule);
  return count<&Schedule::last_steps>(value, schedule) && schedule.last_steps > 0;
}

struct Key {
  std::string_view name;
  ScheduleKind kind;
  bool (*parse)(std::string_view, Schedule&);
};

constexpr auto kKeys = std::to_array<Key>({
    {"wait", ScheduleKind::kSteps, count<&Schedule::wait>},
    {"warmup", ScheduleKind::kSteps, count<&Schedule::warmup>},
    {"active", ScheduleKind::kSteps, count<&Schedule::active>},
    {"repeat", ScheduleKind::kSteps, count<&Schedule::repeat>},
    {"skip_first", ScheduleKind::kSteps, count<&Schedule::skip_first>},
    {"delay", ScheduleKind::kClock, time<&Schedule::delay, 0>},
    {"duration", ScheduleKind::kClock, time<&Schedule::duration, 1>},
    {"every", ScheduleKind::kClock, time<&Schedule::every, 1>},
    {"last", ScheduleKind::kLast, last},
});

bool parse_keys(std::string_view text, Schedule& schedule) {
  std::vector<const Key*> seen;
  for (const std::string_view part : split(text, ',')) {
    const auto sides = split(part, '=');
    const auto* key = std::ranges::find(kKeys, trim(sides.front()), &Key::name);
    if (sides.size() != 2 || key == kKeys.end() || std::ranges::count(seen, key) != 0) return false;
    if ((!seen.empty() && key->kind != schedule.kind) || !key->parse(trim(sides[1]), schedule)) return false;
    schedule.kind = key->kind;
    seen.push_back(key);
  }
  if (schedule.kind == ScheduleKind::kSteps) return schedule.active > 0;
  return schedule.every == Nanos() || (schedule.duration > Nanos() && schedule.duration <= schedule.every);
}

}  // namespace

std::optional<Schedule> parse_schedule(std::string_view text) {
  Schedule schedule{.text = std::string(trim(text))};
  const std::string lowered = lower_case(schedule.text);
  const size_t equals = lowered.find('=');
  if (lowered == "all") {
    schedule.kind = ScheduleKind::kAll;
  } else if (lowered == "manual") {
    schedule.kind = ScheduleKind::kManual;
  } else if (equals != std::string::npos && trim(std::string_view(lowered).substr(0, equals)) == "inside") {
    // Everything after `inside=` is one name, which may contain commas.
    schedule.kind = ScheduleKind::kInside;
    schedule.inside = trim(std::string_view(schedule.text).substr(equals + 1));
    if (!is_valid_marker(schedule.inside)) return std::nullopt;
  } else if (lowered != "auto" && !parse_keys(lowered, schedule)) {
    return std::nullopt;
  }
  return schedule;
}

std::optional<Nanos> parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 5> kUnits = {
      {{"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}, {"d", 86400e9}}};
  for (const auto& [unit, nanos] : kUnits) {
    if (!text.ends_with(unit)) continue;
    const double length =
        parse_number<double>(trim(text.substr(0, text.size() - unit.size()))).value_or(-1) * nanos;
    if (length >= 0 && length <= kMaxNanos) return Nanos(static_cast<int64_t>(length));
  }
  return std::nullopt;
}

StepAction action_at(const Schedule& schedule, int64_t step) {
  if (schedule.kind == ScheduleKind::kAuto) {
    const auto doubled = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(step)));
    return step - doubled < kStepsPerDoubling ? StepAction::kRecord : StepAction::kWait;
  }
  const int64_t cycle = schedule.wait + schedule.warmup + schedule.active;
  step -= schedule.skip_first;
  if (step >= 0 && schedule.repeat > 0 && step / cycle >= schedule.repeat) return StepAction::kDone;
  if (step < 0 || step % cycle < schedule.wait) return StepAction::kWait;
  return step % cycle < schedule.wait + schedule.warmup ? StepAction::kWarmUp : StepAction::kRecord;
}

std::optional<RankSet> RankSet::parse(std::string_view text) {
  RankSet set;
  if (lower_case(trim(text)) == "all") return set;
  for (const std::string_view part : split(text, ',')) {
    const auto ends = split(part, '-');
    const auto first = parse_number<int>(trim(ends.front()));
    const auto final = parse_number<int>(trim(ends.back()));
    if (ends.size() > 2 || !first || !final || *first > *final) return std::nullopt;
    set.ranges_.emplace_back(*first, *final);
  }
  return set;
}

bool RankSet::contains(int rank) const {
  return ranges_.empty() || std::ranges::any_of(ranges_, [rank](const auto& range) {
           return range.first <= rank && rank <= range.second;
         });
}

}  // namespace torchprof
