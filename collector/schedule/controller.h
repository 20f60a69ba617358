// Runs the schedule in one process: it follows the steps, opens and closes windows, keeps both in the
// recording, and says what must be kept when space runs out. It has no thread. The program's threads call it
// at markers, and look for news before each operator.
#pragma once

#include <deque>
#include <mutex>

#include "collector/config/settings.h"
#include "collector/recording/recording_writer.h"
#include "collector/schedule/gpu_policy.h"
#include "collector/schedule/retention_policy.h"
#include "collector/schedule/window_plan.h"

namespace torchprof {

// What the controller has done for it. These are called with its lock held.
struct ScheduleHooks {
  void (*watch_operators)(bool on);
  // Returns false if it cannot yet, and is then asked again later.
  bool (*make_report)();
};

class ScheduleController final : private StepSink {
 public:
  // `leader` is from find_leader().
  ScheduleController(RecordingWriter& recording, const Settings& settings, ScheduleHooks hooks,
                     const ControlPage& control, const FileHeader* leader);

  // The hot path. `changes()` moves whenever there is news, or operator callbacks have been switched.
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
  // Whether begin() and end() must hear of this span.
  [[nodiscard]] bool cares_about(Role role, SpanKind kind, uint32_t depth) const {
    const KnownName known_name = role.known_name();
    if (role.marks_step() || role.marks_inside()) return true;
    if (known_name != KnownName::kNone) return known_name < KnownName::kCollective && !step_is_named_;
    return kind == SpanKind::kRange && depth < depth_of_interest_.load(std::memory_order_relaxed);
  }

  void begin(const Mark& mark, SpanKind kind);
  void end(const Mark& mark);
  void poll();
  // At exit. From then on nothing is switched, since LibTorch may be gone.
  void finish();
  // Keeps operator callbacks on outside windows, until called again with -1: to look for a py: function, or
  // to see which operators a CUDA graph captures.
  void need_operators(int change);

  [[nodiscard]] GpuPhase gpu_phase() const { return gpu_phase_.load(std::memory_order_relaxed); }
  // The latest windows, oldest first, for events that arrive late. One that is open ends at kNever.
  std::vector<TickInterval> recent_windows();
  [[nodiscard]] StepSource step_source() const { return load_acquire(header_.step_source); }
  // They will have to be inferred at rendering, as things stand.
  [[nodiscard]] bool lacks_steps() const {
    return depth_of_interest_.load(std::memory_order_relaxed) == UINT32_MAX;
  }
  RangeTotals& range_totals() { return range_totals_; }
  // Held while operator callbacks are switched.
  std::mutex& mutex() { return mutex_; }

 private:
  void step_ended(const OpenStep& step, Ticks end, bool whole) override;
  void step_begins(Ticks begin) override;

  void read_cpu_time(ThreadId thread, Ticks now);
  void update(Ticks now);
  [[nodiscard]] bool is_helper() const;
  [[nodiscard]] bool follows_leader() const;
  [[nodiscard]] bool has_markers() const;
  [[nodiscard]] int rank() const;
  void change_window(WindowReason reason, Ticks when);
  void publish_position();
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
  std::atomic<GpuPhase> gpu_phase_ = GpuPhase::kNotYet;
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
  CpuReading at_mark_;
  CpuReading at_step_begin_;
  uint64_t orders_seen_ = 0;
  int inside_ = 0;
  bool has_been_inside_ = false;
  // A named marker may be an operator until it has been seen as a range.
  bool step_may_be_operator_;
  bool inside_may_be_operator_;
  bool operator_marker_seen_ = false;
  int operator_needs_ = 0;
  std::deque<TickInterval> closed_windows_;
  std::optional<bool> operators_watched_;
  bool finished_ = false;
  bool report_wanted_ = false;
  Nanos next_timed_report_;
};

}  // namespace torchprof
