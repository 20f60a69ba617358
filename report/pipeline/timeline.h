// The stretches that the page's timeline shows. A view is of bounded size however much ran in it, and counts
// what it does not show singly. It does not point into the profile.
#pragma once

#include "report/results/summary.h"

namespace torchprof {

// A position in Timeline::texts. The first is empty.
enum class TextIndex : uint32_t { kNone };

// report/page/timeline_data.js lists them in the same order.
enum class SliceKind : uint8_t {
  kRange,
  kOperator,
  kBackward,
  kCall,
  kKernel,
  kCommunication,
  kCopy,
  kMerged
};

// A span, a call into CUDA or a device's event; or a run of short ones, under the name of the longest.
struct Slice : Interval {
  SliceKind kind{};
  uint8_t depth = 0;
  bool unfinished = false;
  TextIndex name{};
  TextIndex shapes{};  // for a device's event, these three are of the operator that launched it
  TextIndex line{};
  TextIndex module{};
  uint32_t more = 0;  // its position among the view's launches or merges, if it is of such a kind
};

struct SliceLaunch {
  TextIndex full_name{};
  TextIndex size{};  // a kernel's grid and block, or a copy's bytes
  TextIndex owner{};
  TextIndex call{};  // none for an orphan
  int64_t tid = 0;
  Nanos time{};
};

struct SliceMerge {
  int64_t count = 0;
  Nanos total{};
};

// A thread or a stream.
struct TimelineRow {
  enum class Kind : uint8_t { kThread, kStream, kWorker };

  Kind kind{};
  int64_t pid = 0;
  int64_t tid = 0;  // or the stream
  std::string title;
  std::string subtitle;
  std::vector<Slice> slices;  // at each depth, in order of their start
};

struct TimelineView {
  std::string purpose;  // "typical", "slowest", "stretch" or "finding"
  std::optional<int64_t> step;
  Interval time;
  Interval extent;       // with the GPU work that was launched in `time`
  IntervalSet recorded;  // of the extent
  std::vector<TimelineRow> rows;
  std::vector<SliceLaunch> launches;
  std::vector<SliceMerge> merges;
  int64_t shortened = 0;  // slices that were merged, or left out from inside merged ones
  Nanos longest_shortened{};
  int64_t too_deep = 0;
  int64_t rows_left_out = 0;
};

struct Timeline {
  std::vector<std::string> texts;
  std::vector<TimelineView> views;  // never empty

  // The position of the view that shows the finding's location, or without one, its step.
  [[nodiscard]] std::optional<size_t> view_of(const Finding& finding) const;
};

// Null if there is nothing to show.
std::shared_ptr<Timeline> cut_timeline(const Profile& profile, const Attribution& attribution,
                                       const RankSummary& rank);

}  // namespace torchprof
