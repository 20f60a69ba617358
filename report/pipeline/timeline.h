// The time intervals ("views") that the report's timeline shows. A view's size is bounded however much ran in
// it, and it counts the slices that it merges or omits. A Timeline does not point into the profile.
#pragma once

#include "report/results/summary.h"

namespace torchprof {

// An index into Timeline::texts. The text at kNone is the empty string.
enum class TextIndex : uint32_t { kNone };

// report/page/timeline/data.js lists the kinds in the same order.
enum class SliceKind : uint8_t {
  kRange,
  kOperator,
  kBackward,
  kCall,
  kKernel,
  kCommunication,
  kCopy,
  kMerged,
  kModule,
  kSample,
  kCollection,
  kCritical
};

// A span, a CUDA call or a device event, or a merged run of short ones that is named after the longest.
struct Slice : Interval {
  SliceKind kind{};
  uint8_t depth = 0;
  bool unfinished = false;
  TextIndex name{};
  TextIndex shapes{};  // for a device event, shapes, line and module are the launching operator's
  TextIndex line{};
  TextIndex module{};
  uint32_t more = 0;  // an index into the view's `launches` (device events) or `merges` (kMerged)
};

struct SliceLaunch {
  TextIndex full_name{};
  TextIndex size{};  // a kernel's grid and block, or a copy's bytes
  TextIndex owner{};
  TextIndex call{};  // kNone if the launch was not recorded
  int64_t tid = 0;
  Nanos time{};
};

struct SliceMerge {
  int64_t count = 0;
  Nanos total{};
};

// One row of the timeline, which shows a host thread, its modules or its samples, or a GPU stream.
struct TimelineRow {
  enum class Kind : uint8_t { kPath, kThread, kStream, kModules, kSamples, kWorker };

  Kind kind{};
  int64_t pid = 0;
  int64_t tid = 0;  // the stream's id, for kStream
  std::string title;
  std::string subtitle;
  std::vector<Slice> slices;  // sorted by start time within each depth
};

struct TimelineView {
  std::string purpose;  // "typical", "slowest", "stretch" or "finding"
  std::optional<int64_t> step;
  Interval time;
  Interval extent;       // `time`, extended to cover the GPU work launched in it
  IntervalSet recorded;  // the recorded parts of `extent`
  std::vector<TimelineRow> rows;
  std::vector<SliceLaunch> launches;
  std::vector<SliceMerge> merges;
  int64_t shortened = 0;  // slices that were merged, or omitted because their parent was merged
  Nanos longest_shortened{};
  int64_t too_deep = 0;
  int64_t rows_left_out = 0;
};

struct Timeline {
  std::vector<std::string> texts;
  std::vector<TimelineView> views;  // never empty

  // Returns the index of the view that shows the finding's location, or its step if it has no location.
  [[nodiscard]] std::optional<size_t> view_of(const Finding& finding) const;
};

// Returns null if there is nothing to show.
std::shared_ptr<Timeline> build_timeline(const Profile& profile, const Attribution& attribution,
                                         const Replay& replay, const RankSummary& rank);

}  // namespace torchprof
