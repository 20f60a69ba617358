// Finds the program's steps as it runs. A better kind of marker replaces a worse one and starts the numbering
// again, so steps carry the numbering that they belong to, and a reader keeps only the last.
#pragma once

#include <vector>

#include "collector/recording/markers.h"

namespace torchprof {

// One edge of a span that may matter to the steps.
struct Mark {
  Role role{0};
  NameId name{};
  ThreadId thread{};
  Ticks begin{};
  Ticks end{};             // 0 at the span's begin
  uint32_t depth = 0;      // the ranges that were open around it
  uint64_t optimizer = 0;  // which one, at an optimizer's end
  // At a fetch's begin: whether autograd has built a graph, and whether operators have run with it switched
  // off, since the last fetch.
  bool built_graph = false;
  bool ran_without_grad = false;
  bool ended_elsewhere = false;
  bool exhausted = false;  // at a fetch's end: there was no batch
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
  std::vector<OpenStep> open;  // several, if threads call the marker at once
  int64_t next = 0;            // the index of the next step to begin
  bool settled = false;        // no better marker is likely
};

class StepSink {
 public:
  // A step with the index of the one before replaces it. Unless `whole`, it has not been watched from its
  // begin to its end, so the range totals since the last call are not its own.
  virtual void step_ended(const OpenStep& step, Ticks end, bool whole) = 0;
  // What ran before this instant belongs to no step that is still to end.
  virtual void step_begins(Ticks begin) = 0;

 protected:
  ~StepSink() = default;
};

class StepFinder {
 public:
  // With `named`, only STEP's marker counts.
  StepFinder(StepSink& sink, bool named) : sink_(sink), named_(named) {}

  void begin(const Mark& mark);
  void end(const Mark& mark);

  [[nodiscard]] const StepPosition& position() const { return position_; }
  // Ranges with no role matter only at fewer than this many ranges deep.
  [[nodiscard]] uint32_t depth_of_interest() const;

 private:
  struct Candidate {
    NameId name{};
    uint32_t depth = 0;
    int64_t calls = 0;
    int64_t total_ticks = 0;
    std::vector<Mark> first_calls;
  };

  [[nodiscard]] StepSource call_source(const Mark& mark) const;
  bool adopt(StepSource source, NameId marker);
  void restart(StepSource source, NameId marker);
  void open_step(Ticks begin, ThreadId thread);
  void close_step(size_t which, Ticks end);
  void begin_fetch(const Mark& mark);
  void end_optimizer(const Mark& mark);
  void weigh_range(const Mark& mark);
  void settle();

  StepSink& sink_;
  bool named_;
  StepPosition position_;
  bool watched_ = false;  // the open step, from its begin

  // Optimizers. A step ends with the last of those that take turns.
  uint64_t closer_ = 0;
  std::vector<uint64_t> stepped_;        // in the open step
  std::vector<uint64_t> stepped_first_;  // in step 0
  Ticks last_optimizer_end_{};
  OpenStep first_step_;

  // Fetches.
  bool fetched_ = false;  // since the last optimizer's step
  bool validating_ = false;
  Ticks loop_begin_{};

  std::vector<Candidate> candidates_;
  uint32_t marker_depth_ = 0;
};

}  // namespace torchprof
