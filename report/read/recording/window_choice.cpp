#include "report/read/recording/window_choice.h"

#include <fmt/format.h>

#include "collector/base/text.h"
#include "collector/recording/markers.h"
#include "report/io/readable.h"

namespace torchprof {
namespace {

// The time from the first event to the last. Windows that are open at either end are clipped to it.
IntervalSet active_time(const ProcessRecord& record) {
  Interval active = kNoTime;
  each_span(record.process, [&](const Span& span) { active = hull(active, span); });
  for (const CudaCall& call : record.process.gpu.calls) active = hull(active, call);
  for (const Step& step : record.loop.steps) active = hull(active, step);
  return unite({active});
}

IntervalSet intact_time(const ProcessRecord& record) {
  return intersect(subtract(record.recorded, record.evicted), active_time(record));
}

// The scheduled steps, including gaps between consecutive steps and a last step that never finished.
IntervalSet wanted_steps(const ProcessRecord& record) {
  const auto wanted = [&](int64_t index) {
    return action_at(record.settings.schedule, index) == StepAction::kRecord;
  };
  std::vector<Step> steps = record.loop.steps;
  if (record.open_step && !record.process.finished)
    steps.push_back({*record.open_step, steps.empty() ? 0 : steps.back().index + 1});
  std::vector<Interval> times;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (!wanted(steps[i].index)) continue;
    const bool follows = i > 0 && steps[i - 1].index + 1 == steps[i].index && wanted(steps[i - 1].index);
    times.push_back(follows ? hull(steps[i - 1], steps[i]) : steps[i]);
  }
  return unite(std::move(times));
}

IntervalSet latest_and_slowest(const ProcessRecord& record, const IntervalSet& intact) {
  if (intact.empty()) return {};
  std::vector<Interval> steps;
  std::ranges::copy_if(record.loop.steps, std::back_inserter(steps),
                       [&](const Step& step) { return covers(intact, step); });
  const Schedule& schedule = record.settings.schedule;
  Interval latest = intact.back();
  if (schedule.last_steps == 0) {
    latest.start = latest.end - schedule.last_time;
  } else if (!steps.empty()) {
    latest.start =
        steps[static_cast<size_t>(std::max<int64_t>(std::ssize(steps) - schedule.last_steps, 0))].start;
  }
  std::ranges::sort(steps, std::greater(), &Interval::length);
  steps.resize(std::min(steps.size(), kSlowestSteps));
  return unite(steps, {latest});
}

IntervalSet wanted_time(const ProcessRecord& record, const IntervalSet& intact) {
  switch (record.settings.schedule.kind) {
    case ScheduleKind::kSteps:
      return wanted_steps(record);
    case ScheduleKind::kLast:
      return latest_and_slowest(record, intact);
    default:
      return record.scheduled;
  }
}

// Suggests step markers: ranges before operators, then names that repeat, then by total time.
std::string suggestions(const ProcessRecord& record, const Names& names) {
  std::map<NameIndex, std::pair<int64_t, Nanos>> seen;
  each_span(record.process, [&](const Span& span) {
    if (names[span.name].kind == SpanKind::kOperator && span.parent != kNoParent) return;
    ++seen[span.name].first;
    seen[span.name].second += span.length();
  });
  std::vector<std::pair<NameIndex, std::pair<int64_t, Nanos>>> ranked(seen.begin(), seen.end());
  std::ranges::sort(ranked, std::greater(), [&](const auto& entry) {
    return std::tuple(names[entry.first].kind, entry.second.first > 1, entry.second.second);
  });
  std::string text;
  for (size_t i = 0; i < std::min<size_t>(ranked.size(), 5); ++i) {
    text += fmt::format("{}'{}' ({}x)", i == 0 ? " Names that were recorded: " : ", ",
                        readable_name(names[ranked[i].first].text, 80), ranked[i].second.first);
  }
  return text.empty() ? text : text + ".";
}

std::string missing_marker_notice(const std::string& marker, const ProcessRecord& record,
                                  const Names& names) {
  const std::string_view hint = marker.starts_with(kPythonMarkerPrefix)
                                    ? " It must be defined under that name and called from uncompiled Python."
                                    : "";
  return fmt::format("The marker '{}' {}.{}{}", valid_utf8(marker),
                     record.process.state.has_ended() ? "was never seen" : "has not been seen yet", hint,
                     suggestions(record, names));
}

std::string why_empty(const ProcessRecord& record, const Names& names) {
  const Schedule& schedule = record.settings.schedule;
  const std::string_view ended = record.process.state.has_ended() ? "ended before" : "has not yet reached";
  const std::vector<Step>& steps = record.loop.steps;
  switch (schedule.kind) {
    case ScheduleKind::kManual:
      return "The schedule is manual, and no operator ran between `torchprof start` and `torchprof stop`.";
    case ScheduleKind::kInside:
      return missing_marker_notice(schedule.inside, record, names);
    case ScheduleKind::kClock:
      return fmt::format("No operator ran in a window of '{}', in the {} since the first operator.",
                         schedule.text, readable_time(record.life.length()));
    case ScheduleKind::kSteps: {
      if (steps.empty() && !record.settings.step.empty()) return "The schedule had no steps to count.";
      if (steps.empty())
        return "No steps were found for the schedule to count. Set TORCHPROF_STEP to name a step marker." +
               suggestions(record, names);
      const int64_t first = schedule.skip_first + schedule.wait + schedule.warmup;
      if (steps.back().index >= first)
        return "The scheduled steps had passed before their marker was recognised. Set TORCHPROF_STEP "
               "to name the marker from the start.";
      return fmt::format("The program {} its window, which opens at step {}: its last step was {}.", ended,
                         first, steps.back().index);
    }
    default:
      return "No operator was recorded.";
  }
}

}  // namespace

IntervalSet choose_windows(const ProcessRecord& record, const Profile& profile,
                           std::vector<std::string>& notices) {
  const Settings& settings = record.settings;
  if (!settings.step.empty() && record.loop.source == StepSource::kNone)
    notices.push_back(missing_marker_notice(settings.step, record, profile.names));
  if (!settings.ranks.contains(profile.rank)) {
    notices.emplace_back("Ranks outside TORCHPROF_RANKS have step times only.");
    return {};
  }
  IntervalSet intact = intact_time(record);
  IntervalSet windows = intersect(unite(wanted_time(record, intact), record.manual), intact);
  if (!windows.empty()) return windows;
  notices.push_back(why_empty(record, profile.names) +
                    (intact.empty() ? "" : " This report shows what was recorded instead."));
  return intact;
}

IntervalSet choose_helper_windows(const ProcessRecord& record, Profile& profile) {
  if (record.process.has_own_steps) {
    profile.notices.push_back(
        fmt::format("Process {} has steps too. The steps and the figures per step are those of process {}, "
                    "and totals cover both.",
                    record.process.pid, profile.main().pid));
    std::vector<std::string> ignored_notices;
    return choose_windows(record, profile, ignored_notices);
  }
  if (!record.settings.ranks.contains(profile.rank)) return {};
  // A following process notices a window only at its next operator, so it missed nothing before that.
  const IntervalSet& leaders = profile.main().windows;
  const ScheduleKind kind = record.settings.schedule.kind;
  const bool trimmed =
      kind == ScheduleKind::kSteps || kind == ScheduleKind::kInside || kind == ScheduleKind::kLast;
  IntervalSet windows = record.recorded;
  if (record.following) windows = unite(windows, leaders);
  if (trimmed) windows = intersect(windows, leaders);
  return intersect(subtract(windows, record.evicted), active_time(record));
}

}  // namespace torchprof
