#include "report/replay/host_activity.h"

#include <algorithm>

#include "collector/recording/markers.h"
#include "report/model/collective_names.h"

namespace torchprof {
namespace {

using Activities = std::vector<HostActivity>;

// Gives each moment to the innermost of a track's wanted spans.
void add_innermost(const Process& process, uint32_t track, const Interval& extent, TaskKind kind,
                   auto is_wanted, Activities& found) {
  const std::vector<Span>& spans = process.tracks[track].spans;
  std::vector<uint32_t> open;
  Nanos cursor = extent.start;
  const auto advance = [&](Nanos until) {
    for (; !open.empty(); open.pop_back()) {
      const Nanos end = std::min(spans[open.back()].end, until);
      if (end > cursor) found.push_back({{std::exchange(cursor, end), end}, kind, {track, open.back()}});
      if (spans[open.back()].end > until) break;
    }
    cursor = std::max(cursor, until);
  };
  for (uint32_t i = 0; i < spans.size() && spans[i].start < extent.end; ++i) {
    if (spans[i].end <= extent.start || !is_wanted(SpanPlace{track, i})) continue;
    advance(spans[i].start);
    open.push_back(i);
  }
  advance(extent.end);
}

// Adds the parts of `more` that no activity covers yet. Where two of `more` overlap, the earlier one wins.
void fill_gaps(Activities& activities, Activities more) {
  if (more.empty()) return;
  std::ranges::stable_sort(more, {}, &HostActivity::start);
  Activities merged;
  auto taken = activities.begin();
  for (HostActivity& each : more) {
    if (!merged.empty()) each.start = std::max(each.start, merged.back().end);
    for (; taken != activities.end() && taken->start < each.end; ++taken) {
      if (each.start < taken->start) merged.push_back({{each.start, taken->start}, each.kind, each.place});
      merged.push_back(*taken);
      each.start = std::max(each.start, taken->end);
    }
    if (each.start < each.end) merged.push_back(each);
  }
  merged.insert(merged.end(), taken, activities.end());
  activities = std::move(merged);
}

}  // namespace

std::vector<HostActivity> list_host_activities(const Names& names, const ProcessAttribution& source,
                                               int64_t tid, const IntervalSet& time) {
  if (time.empty()) return {};
  const Process& process = source.process();
  const Interval extent = hull(time.front(), time.back());
  NameCache known_names(names, known_name_of);
  NameCache is_gloo(names, [](std::string_view name) { return name.starts_with(kGloo); });
  NameCache communicates(names, is_communication_span);
  Activities fetches;
  Activities operators;
  Activities collectives;
  Activities collective_calls;
  for (const uint32_t track : source.tracks_working_for(tid)) {
    if (process.tracks[track].lane != 0) continue;
    add_innermost(
        process, track, extent, TaskKind::kFetch,
        [&](SpanPlace place) { return known_names[process.span(place).name] == KnownName::kFetch; }, fetches);
    add_innermost(
        process, track, extent, TaskKind::kOperator,
        [&](SpanPlace place) { return source.origin(place).outermost; }, operators);
  }
  // Gloo communicates on threads of its own. The loop waits for them whenever it computes nothing meanwhile.
  if (std::ranges::any_of(names, [](const Name& name) { return name.text.starts_with(kGloo); })) {
    for (uint32_t track = 0; track < process.tracks.size(); ++track) {
      add_innermost(
          process, track, extent, TaskKind::kHostCommunication,
          [&](SpanPlace place) { return is_gloo[process.span(place).name]; }, collectives);
    }
    const auto calls = std::ranges::stable_partition(
        operators, [&](const HostActivity& each) { return !communicates[process.span(each.place).name]; });
    collective_calls.assign(calls.begin(), calls.end());
    operators.erase(calls.begin(), calls.end());
  }
  Activities activities;
  for (Activities* layer : {&fetches, &operators, &collectives, &collective_calls})
    fill_gaps(activities, std::move(*layer));
  return activities;
}

}  // namespace torchprof
