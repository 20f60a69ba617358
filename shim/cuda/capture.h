// One process's CUPTI session, from subscribing to the last flush. Tracing goes on just before each window,
// and off once the window's work has arrived. A background thread flushes a few times a second, so that a
// killed job loses little. A Capture is never destroyed. It forces a flush only when it gives CUPTI up,
// because that corrupts the records of kernels that are still running.
#pragma once

#include <mutex>

#include "shim/cuda/activity_buffers.h"
#include "shim/cuda/activity_store.h"
#include "shim/cuda/cupti_callbacks.h"
#include "shim/cuda/cupti_faults.h"

namespace torchprof {

class Capture {
 public:
  // Subscribes to CUPTI without enabling tracing. Makes no CUDA call, so it is safe while the driver is
  // initialising. After an error, do not retry with the same functions.
  static CUptiResult start(const Cupti& cupti, GpuHooks hooks);
  // Returns null in a forked child, where a flush would wait for ever for CUPTI's thread.
  static Capture* current();

  // Switches tracing on, on the calling thread, if the controller needs it now. `asked` is when the thread
  // stopped launching work in order to do so.
  void apply_need(Ticks asked);
  void prepare_for_graph_capture();
  void follow_graph_captures() { callbacks_.follow_graph_captures(); }
  // Leaves the stream of records to another client. Returns whether torchprof had set that stream up.
  bool give_up_records();
  // Leaves the records and the subscription, for good.
  void give_up_cupti();
  // Call if CUPTI has been finalised, or is about to be. Calls no CUPTI function and takes no lock.
  void abandon(std::string_view reason);
  void finish();
  [[nodiscard]] bool is_shared() const { return cupti_.is_shared; }
  [[nodiscard]] bool awaits_records_until(Ticks time) const;
  void run();  // the background thread

 private:
  enum class State : uint8_t { kOff, kOn, kEnded };

  Capture(const Cupti& cupti, GpuHooks hooks);
  [[nodiscard]] bool needs(Remedy remedy) const { return torchprof::needs(remedy, version_); }
  bool change_state(State from, State to) { return state_.compare_exchange_strong(from, to); }
  void switch_on(Ticks asked = kNever);
  CUptiResult take_records();
  CUptiResult enable_kinds();
  [[nodiscard]] bool may_switch_off() const;
  void switch_off(bool keep_calls);
  void flush(bool forced);
  void drain();
  void tend();
  void add_notice_once(const std::string& notice);

  const Cupti cupti_;
  RecordingWriter& recording_;
  FileHeader& header_;
  ScheduleController& controller_;
  uint32_t version_ = 0;
  const CudaCalls functions_;
  CuptiCallbacks callbacks_;
  ActivityBuffers buffers_;
  std::atomic<State> state_ = State::kOff;
  std::atomic<bool> has_all_work_ = false;

  std::timed_mutex mutex_;  // guards switching and flushing; no CUPTI callback takes it
  CuptiClock clock_;
  ActivityStore& store_;
  std::set<CUpti_ActivityKind> enabled_kinds_;
  bool has_records_ = false;  // CUPTI uses our buffers
  Ticks switched_off_;        // kNever while tracing is on
  std::set<std::string> notices_;
};

// Returns the notice for a CUPTI that refused to start.
std::string notice_of_refusal(const Cupti& cupti, CUptiResult result);

}  // namespace torchprof
