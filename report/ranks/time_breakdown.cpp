#include "report/ranks/time_breakdown.h"

#include <fmt/format.h>

#include "collector/base/text.h"
#include "collector/recording/markers.h"
#include "report/model/collective_names.h"
#include "report/model/kernel_names.h"

namespace torchprof {
namespace {

constexpr size_t kMaxOfEach = 24;

void keep_longest(std::vector<TimeShare> rows, std::vector<TimeShare>& kept) {
  std::erase_if(rows, [](const TimeShare& row) { return row.time <= Nanos(); });
  keep_largest(rows, kMaxOfEach, &TimeShare::time);
  std::ranges::move(rows, std::back_inserter(kept));
}

// Assigns each instant of the loop's thread to data loading, an outermost operator, the innermost range, or
// none of these. Operators on other threads count too, because autograd runs there.
class HostTime {
 public:
  HostTime(const Profile& profile, const ProcessAttribution& source, IntervalSet own, Interval shown)
      : profile_(profile), source_(source), unassigned_(std::move(own)), shown_(shown) {}

  void add_to(std::vector<TimeShare>& kept, int64_t tid, int64_t rounds) {
    add_loading(tid);
    add_operators();
    add_time_outside_operators(tid);
    std::map<Activity, std::vector<TimeShare>> rows;
    for (const auto& [key, total] : totals_) {
      const auto& [activity, name] = key;
      const bool named = activity == Activity::kOperator || activity == Activity::kRange;
      rows[activity].push_back({activity, named ? profile_.names[name].text : "", total.time / rounds,
                                profile_.stacks.find(largest_entry(total.lines).first), total.location});
    }
    for (auto& [activity, each] : rows) keep_longest(std::move(each), kept);
  }

 private:
  struct Total {
    Nanos time{};
    std::map<FrameIndex, Nanos> lines;
    std::optional<TimelineLocation> location;
  };

  [[nodiscard]] const std::vector<Track>& tracks() const { return profile_.main().tracks; }

  [[nodiscard]] FrameIndex line_of(const Track& track, const Span& span) const {
    const SpanPlace place{static_cast<uint32_t>(&track - tracks().data()),
                          static_cast<uint32_t>(&span - track.spans.data())};
    return profile_.stacks.users_frame(source_.origin(place).stack);
  }

  void add(Activity activity, NameIndex name, const Track& track, const Interval& time, FrameIndex line) {
    const Nanos length = length_within(unassigned_, time);
    if (length <= Nanos()) return;
    Total& total = totals_[{activity, name}];
    total.time += length;
    total.lines[line] += length;
    const bool shown = time.start < shown_.end && time.end > shown_.start;
    if (shown && (!total.location || time.length() > total.location->time.length()))
      total.location = {profile_.main().pid, track.tid, time};
  }

  void add_loading(int64_t tid) {
    NameCache known_names(profile_.names, known_name_of);
    std::vector<Interval> loading;
    for (const Track& track : tracks()) {
      if (track.tid != tid) continue;
      for (const Span& span : track.spans) {
        if (known_names[span.name] != KnownName::kFetch ||
            (!loading.empty() && span.end <= loading.back().end))
          continue;
        add(Activity::kLoadingData, {}, track, span, line_of(track, span));
        loading.push_back(span);
      }
    }
    unassigned_ = subtract(unassigned_, unite(std::move(loading)));
  }

  void add_operators() {
    NameCache communicates(profile_.names, is_communication_span);
    std::vector<Interval> busy;
    for (const Track& track : tracks()) {
      for (const Span* span : outermost_operators(track, profile_.names)) {
        if (!touches(unassigned_, *span)) continue;
        if (!communicates[span->name])
          add(Activity::kOperator, span->name, track, *span, line_of(track, *span));
        busy.push_back(*span);
      }
    }
    // A rank that waits for its GPU may be waiting for another rank.
    for (const CudaCall& call : profile_.main().gpu.calls) busy.push_back(call);
    unassigned_ = subtract(unassigned_, unite(std::move(busy)));
  }

  void add_time_outside_operators(int64_t tid) {
    const auto track = std::ranges::find(tracks(), tid, &Track::tid);
    if (track == tracks().end()) return;
    const std::vector<Span>& spans = track->spans;
    for (const Interval& gap : unassigned_) {
      for (Nanos from = gap.start, until; from < gap.end; from = until) {
        const auto next = std::ranges::upper_bound(spans, from, {}, &Span::start);
        const uint32_t around = innermost_at(*track, from);
        until = std::min({gap.end, next == spans.end() ? gap.end : next->start,
                          around == kNoParent ? gap.end : spans[around].end});
        if (around == kNoParent ||
            known_name_of(profile_.names[spans[around].name].text) == KnownName::kProfilerStep) {
          add(Activity::kOutside, {}, *track, {from, until},
              next == spans.end() ? FrameIndex::kNone : line_of(*track, *next));
        } else if (!is_communication_span(profile_.names[spans[around].name].text)) {
          add(Activity::kRange, spans[around].name, *track, {from, until}, line_of(*track, spans[around]));
        }
      }
    }
  }

  const Profile& profile_;
  const ProcessAttribution& source_;
  IntervalSet unassigned_;
  Interval shown_;
  std::map<std::pair<Activity, NameIndex>, Total> totals_;
};

std::vector<TimeShare> kernels_of(const RankSummary& rank) {
  std::map<std::string, Nanos> totals;
  for (const WorkTotals& row : rank.kernels) {
    if (row.kind == WorkClass::kCompute)
      totals[short_kernel_name(row.name)] += rank.per_gpu_step(row.total_in_steps).value_or(Nanos());
  }
  return transformed(totals, [](const auto& row) {
    return TimeShare{Activity::kKernel, row.first, row.second};
  });
}

std::vector<TimeShare> lines_of(const RankSummary& rank) {
  return transformed(rank.code.lines, [&](const LineRow& row) {
    return TimeShare{Activity::kLine, fmt::format("{}:{}", base_name(row.frame.file), row.frame.line),
                     row.cost.in_steps.host() / rank.loop->typical_steps, row.frame};
  });
}

}  // namespace

Nanos time_on(const std::vector<TimeShare>& breakdown, const TimeShare& wanted) {
  size_t listed = 0;
  for (const TimeShare& row : breakdown) {
    if (row.activity == wanted.activity && (row.name == wanted.name || ++listed == kMaxOfEach))
      return row.time;
  }
  return {};
}

std::vector<TimeShare> break_down_time(const Profile& profile, const Attribution& attribution,
                                       const RankSummary& rank, const IntervalSet& time,
                                       const IntervalSet& blocked, int64_t rounds) {
  std::vector<TimeShare> kept;
  const std::vector<ThreadTotals>& threads = rank.processes.front().threads;
  if (threads.empty() || time.empty()) return kept;
  const Step* step = rank.loop && rank.loop->shown_step ? &*rank.loop->shown_step : nullptr;
  HostTime(profile, attribution.front(), subtract(intersect(time, profile.main().windows), blocked),
           step != nullptr ? Interval(*step) : hull(time.front(), time.back()))
      .add_to(kept, step != nullptr ? step->tid : threads.front().tid, rounds);
  if (rank.typical_steps() == 0) return kept;
  keep_longest(kernels_of(rank), kept);
  keep_longest(lines_of(rank), kept);
  return kept;
}

}  // namespace torchprof
