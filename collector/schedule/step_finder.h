// Finds the program's steps while it runs. When a marker of higher priority appears (see StepSource), the
// steps restart from 0 under a new "numbering". Each step records its numbering, and readers keep the last.
#pragma once

#include <vector>

#include "collector/recording/markers.h"

namespace torchprof {

// The begin or the end of a span that may mark a step. A "fetch" is a DataLoader's range for one batch.
struct SpanEdge {
  NameRole role{0};
  NameId name{};
  ThreadId thread{};
  Ticks begin{};
  Ticks end{};             // 0 when this edge is the span's begin
  uint32_t depth = 0;      // the number of open ranges that enclose the span
  uint64_t optimizer = 0;  // at the end of an optimizer's range, identifies the optimizer
  // Set at a fetch's begin: whether, since the previous fetch, autograd has built a graph, and whether any
  // operator has run with gradients disabled.
  bool built_graph = false;
  bool ran_without_grad = false;
  bool ended_elsewhere = false;
  bool exhausted = false;  // at a fetch's end: the DataLoader had no more batches
};

struct OpenStep {
  int64_t index = 0;
  Ticks begin{};  // 0 if unknown
  ThreadId thread{};
};

struct StepPosition {
  StepSource source = StepSource::kNone;
  NameId marker{};
  uint32_t numbering = 0;
  std::vector<OpenStep> open;  // more than one if several threads are inside the marker at once
  int64_t next = 0;            // the index of the next step to begin
  bool settled = false;        // a marker of higher priority is unlikely to appear
};

class StepSink {
 public:
  // A step with the same index as the previous one replaces it. If `has_totals` is false, the step was not
  // observed from begin to end, so the range totals since the last call do not describe it.
  virtual void step_ended(const OpenStep& step, Ticks end, bool has_totals) = 0;
  // Called when a step begins and no other is open, so range totals from before `begin` can be discarded.
  virtual void step_begins(Ticks begin) = 0;

 protected:
  ~StepSink() = default;
};

class StepFinder {
 public:
  // If `named`, the user has set STEP, and only that marker counts.
  StepFinder(StepSink& sink, bool named) : sink_(&sink), named_(named) {}

  void begin(const SpanEdge& edge);
  void end(const SpanEdge& edge);
  // Forgets the marker, because the process now runs another program's loop.
  void start_again();

  [[nodiscard]] const StepPosition& position() const { return position_; }
  // A range with no NameRole can affect the steps only if its depth is less than this value.
  [[nodiscard]] uint32_t depth_of_interest() const;

 private:
  struct Candidate {
    NameId name{};
    uint32_t depth = 0;
    int64_t calls = 0;
    int64_t total_ticks = 0;
    std::vector<SpanEdge> first_calls;
  };

  [[nodiscard]] StepSource call_source(const SpanEdge& edge) const;
  bool adopt(StepSource source, NameId marker);
  void restart(StepSource source, NameId marker);
  void open_step(Ticks begin, ThreadId thread);
  void close_step(size_t which, Ticks end);
  void begin_fetch(const SpanEdge& edge);
  void end_optimizer(const SpanEdge& edge);
  void consider_range(const SpanEdge& edge);
  void settle();

  StepSink* sink_;
  bool named_;
  StepPosition position_;
  bool observed_ = false;  // whether the open step has been observed since its begin

  // With several optimizers, a step ends when the last of them, the closing optimizer, has stepped.
  uint64_t closing_optimizer_ = 0;
  std::vector<uint64_t> stepped_;        // the optimizers that have stepped in the open step
  std::vector<uint64_t> stepped_first_;  // the optimizers that stepped in step 0
  Ticks last_optimizer_end_{};
  OpenStep first_step_;

  // State for DataLoader fetches.
  bool fetched_ = false;  // whether a batch was fetched since the last optimizer step
  bool validating_ = false;
  Ticks loop_begin_{};

  std::vector<Candidate> candidates_;
  uint32_t marker_depth_ = 0;
};

}  // namespace torchprof
