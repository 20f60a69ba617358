// Runs the schedule in one process: tracks the steps, opens and closes windows, writes both to the recording,
// and decides what to keep when space runs out. The controller has no thread of its own. The program's
// threads call it at markers, and check changes() before each operator.
#pragma once

#include <deque>
#include <mutex>

#include "collector/config/settings.h"
#include "collector/recording/recording_writer.h"
#include "collector/schedule/gpu_policy.h"
#include "collector/schedule/retention_policy.h"
#include "collector/schedule/window_plan.h"

namespace torchprof {

// Callbacks from the controller into the shim. They are called with the controller's mutex held.
struct ScheduleHooks {
  void (*watch_operators)(bool on);
  // Starts a background report. Returns false if that is not possible yet; the controller retries later.
  bool (*make_report)();
};

class ScheduleController final : private StepSink {
 public:
  // `leader` is the result of find_leader(), and may be null.
  ScheduleController(RecordingWriter& recording, const Settings& settings, ScheduleHooks hooks,
                     const ControlPage& control, const FileHeader* leader);

  // The hot path. changes() increases on a start/stop command, a leader's window change or a callback switch.
  [[nodiscard]] bool recording() const { return window_open_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool wants(Ticks span_begin) const {
    return recording() || span_begin <= last_window_end_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] uint64_t changes() const {
    return switches_.load(std::memory_order_relaxed) + load_acquire(control_.changes) +
           load_acquire(*leader_changes_);
  }
  [[nodiscard]] bool deadline_passed() const {
    const Ticks deadline = deadline_.load(std::memory_order_relaxed);
    return deadline != kNever && read_ticks(clock_) >= deadline;
  }
  // Whether this span must be passed to begin() and end().
  [[nodiscard]] bool cares_about(NameRole role, SpanKind kind, uint32_t depth) const {
    const KnownName known_name = role.known_name();
    if (role.marks_step() || role.marks_inside()) return true;
    if (known_name != KnownName::kNone)
      return (known_name < KnownName::kCollective || known_name == KnownName::kServerStep) && !step_is_named_;
    return kind == SpanKind::kRange && depth < depth_of_interest_.load(std::memory_order_relaxed);
  }

  void begin(const SpanEdge& edge, SpanKind kind);
  void end(const SpanEdge& edge);
  void poll();
  void request_poll() { ++switches_; }  // makes each thread poll before its next operator; takes no lock
  // Call at exit. Afterwards operator callbacks are never switched, because LibTorch may have been destroyed.
  void finish();
  // Pass 1 to keep operator callbacks on outside windows, and -1 to release that request.
  void need_operators(int change);

  // The default schedule's budget is for the job's real work. These three say when that begins or pauses.
  void request_arrives() {
    if (!is_serving_.load(std::memory_order_relaxed)) begin_serving();
    request_poll();
  }
  void task_begins();  // in a worker that runs one task after another; the task gets steps of its own
  void set_graph_capture(bool on);  // also keeps operator callbacks on

  [[nodiscard]] GpuNeed gpu_need() const { return gpu_need_.load(std::memory_order_relaxed); }
  [[nodiscard]] Ticks last_step_end() const { return last_step_end_.load(std::memory_order_relaxed); }
  // Returns the latest windows, oldest first, for filtering late GPU events. An open window ends at kNever.
  std::vector<TickInterval> recent_windows();
  [[nodiscard]] StepSource step_source() const { return load_acquire(header_.step_source); }
  // Whether no step marker has been found so far, in which case the renderer will have to infer the steps.
  [[nodiscard]] bool lacks_steps() const {
    return depth_of_interest_.load(std::memory_order_relaxed) == UINT32_MAX;
  }
  RangeTotals& range_totals() { return range_totals_; }
  // The mutex is held while operator callbacks are switched on or off.
  std::mutex& mutex() { return mutex_; }

 private:
  void step_ended(const OpenStep& step, Ticks end, bool has_totals) override;
  void step_begins(Ticks begin) override;

  void read_cpu_time(ThreadId thread, Ticks now);
  void record_overlapping_call(const SpanEdge& edge);
  void begin_serving();
  void renew_budget(Ticks now);
  [[nodiscard]] uint64_t counted_events() const;
  void update(Ticks now);
  [[nodiscard]] bool is_helper() const;
  [[nodiscard]] bool follows_leader() const;
  [[nodiscard]] bool has_markers() const;
  [[nodiscard]] int rank() const;
  void change_window(WindowReason reason, Ticks when);
  void store_position();
  void switch_operators();
  void report_if_due(Nanos now);

  RecordingWriter& recording_;
  FileHeader& header_;
  const Settings& settings_;
  const ScheduleHooks hooks_;
  const ClockKind clock_;
  const bool step_is_named_;
  const ControlPage& control_;
  const FileHeader* const leader_;
  const uint64_t* const leader_changes_;

  std::atomic<bool> window_open_ = false;
  std::atomic<Ticks> last_window_end_{};
  std::atomic<Ticks> deadline_ = kNever;
  std::atomic<uint64_t> switches_ = 1;
  std::atomic<uint32_t> depth_of_interest_ = 0;
  std::atomic<GpuNeed> gpu_need_ = GpuNeed::kLater;
  std::atomic<Ticks> last_step_end_{};
  std::atomic<bool> is_serving_ = false;
  RangeTotals range_totals_;

  std::mutex mutex_;
  StepFinder steps_;
  WindowPlan plan_;
  RetentionPolicy retention_;
  std::vector<RangeTotal> totals_;
  struct CpuReading {
    ThreadId thread{};
    Ticks time{};
    Nanos used{};
  };
  CpuReading at_edge_;
  CpuReading at_step_begin_;
  uint64_t commands_seen_ = 0;
  uint64_t uncounted_events_ = 0;
  uint64_t captured_events_ = 0;  // those among the uncounted that ran while a graph was captured
  std::optional<uint64_t> events_before_capture_;
  int inside_ = 0;
  bool has_been_inside_ = false;
  // A STEP or inside= name might be an operator's, so operators are watched until that name is first seen.
  bool step_may_be_operator_;
  bool inside_may_be_operator_;
  bool operator_marker_seen_ = false;
  int nested_marker_calls_ = 0;
  bool marker_calls_overlap_ = false;
  int operator_needs_ = 0;
  std::deque<TickInterval> closed_windows_;
  std::optional<bool> operators_watched_;
  bool finished_ = false;
  bool report_wanted_ = false;
  Nanos next_timed_report_;
};

}  // namespace torchprof
