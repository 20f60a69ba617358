// The part of one rank that an analysis covers: all that was recorded, or only some steps, or only the inside
// of a named range. Host time is cut at the edges of steps. GPU work is kept whole, and goes with the call
// that launched it. summary.json selects everything, and the inspector's --step and --window select less.
#pragma once

#include "report/attribute/attribution.h"

namespace torchprof {

struct Filter {
  std::optional<IntervalSet> steps;  // the time of the chosen steps
  std::string range;  // a pattern for range names; if empty, ranges do not restrict the selection
};

class ProcessSelection {
 public:
  ProcessSelection(const Names& names, const ProcessAttribution& source, const Filter& filter);

  [[nodiscard]] const ProcessAttribution& source() const { return source_; }
  [[nodiscard]] const Process& process() const { return source_.process(); }
  // The recorded time of the chosen steps.
  [[nodiscard]] const IntervalSet& time() const { return time_; }
  // The time in which the chosen range was open on any thread.
  [[nodiscard]] const IntervalSet& range_time() const { return range_time_; }

  [[nodiscard]] bool is_in_range(SpanPlace place) const {
    return !has_range_ || span_in_range_[place.track][place.span];
  }
  // A span is held if any of its time is selected, even if it began earlier.
  [[nodiscard]] bool holds(SpanPlace place) const {
    const Span& span = process().span(place);
    return is_in_range(place) && (holds_start(span) || length(span) > Nanos());
  }
  [[nodiscard]] bool holds(const PlacedCall& placed) const;
  [[nodiscard]] bool holds(const PlacedEvent& placed) const;
  [[nodiscard]] bool holds_start(const Span& span) const { return is_whole(span) || begins_in(time_, span); }
  // The selected time of a span that is held.
  [[nodiscard]] Nanos length(const Span& span) const {
    return is_whole(span) ? span.length() : length_within(time_, span);
  }

  // Visits each selected kernel, copy and memset, in order of their start.
  template <typename Visit>
  void each_work(Visit visit) const {
    for (const PlacedEvent& placed : source_.events()) {
      if (placed.is_work() && holds(placed)) visit(placed);
    }
  }

 private:
  [[nodiscard]] bool is_whole(const Span& span) const { return !steps_ && !span.cut; }
  void mark_spans_in_range(const Names& names, const std::string& pattern);

  const ProcessAttribution& source_;
  std::optional<IntervalSet> steps_;
  bool has_range_;
  IntervalSet time_;
  IntervalSet range_time_;
  std::vector<std::vector<bool>> span_in_range_;    // by track and span
  std::map<int64_t, IntervalSet> thread_in_range_;  // by thread id
};

struct Selection {
  Selection(const Profile& profile, const Attribution& attribution, const Filter& filter = {});

  const Profile& profile;
  const Attribution& attribution;
  std::vector<ProcessSelection> processes;
  bool has_gpu_data = false;  // launches were being captured in some of the selected time
};

}  // namespace torchprof
