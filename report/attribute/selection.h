// What --step and --window leave of one rank. Host time is cut at the edges of steps; GPU work is kept whole,
// and goes with the call that launched it. With neither filter, it is what summary.json totals.
#pragma once

#include "report/attribute/attribution.h"

namespace torchprof::inspector {

class ProcessSelection {
 public:
  ProcessSelection(const Names& names, const ProcessAttribution& source,
                   const std::optional<IntervalSet>& steps, const std::string& window);

  [[nodiscard]] const ProcessAttribution& source() const { return source_; }
  [[nodiscard]] const Process& process() const { return source_.process(); }
  // The recorded time of the chosen steps.
  [[nodiscard]] const IntervalSet& time() const { return time_; }
  // When the chosen range was open, on any thread.
  [[nodiscard]] const IntervalSet& window_time() const { return window_time_; }

  // Some of it is selected, though it may have begun earlier.
  [[nodiscard]] bool holds(SpanPlace place) const;
  [[nodiscard]] bool holds(const PlacedCall& placed) const;
  [[nodiscard]] bool holds(const PlacedEvent& placed) const;
  // These two are for spans that it holds.
  [[nodiscard]] bool begins(const Span& span) const { return is_whole(span) || begins_in(time_, span); }
  [[nodiscard]] Nanos length(const Span& span) const {
    return is_whole(span) ? span.length() : length_within(time_, span);
  }

 private:
  [[nodiscard]] bool is_whole(const Span& span) const { return !steps_ && !span.cut; }
  void find_inside(const Names& names, const std::string& window);

  const ProcessAttribution& source_;
  std::optional<IntervalSet> steps_;
  bool windowed_;
  IntervalSet time_;
  IntervalSet window_time_;
  std::vector<std::vector<bool>> inside_;         // the window, for each span
  std::map<int64_t, IntervalSet> thread_inside_;  // when each thread was
};

struct Selection {
  const Profile& profile;
  const Attribution* attribution = nullptr;  // of the whole profile
  std::vector<ProcessSelection> processes;
  std::vector<const Step*> steps;  // those that --step chose, recorded or not; without it, all
  bool has_gpu_data = false;       // launches were being captured in some of the selected time
};

}  // namespace torchprof::inspector
