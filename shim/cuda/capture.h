// One process's use of CUPTI, from subscribing to the last flush. A thread of its own flushes a few times a
// second, since nothing can flush after a kill. It is never destroyed, never calls cuptiFinalize, and forces
// a flush only at the very end, because that spoils the records of kernels that are still running.
#pragma once

#include <mutex>

#include "shim/cuda/activity_buffers.h"
#include "shim/cuda/activity_store.h"
#include "shim/gpu/gpu.h"

namespace torchprof {

class Capture {
 public:
  // Subscribes, and enables nothing yet. On a refusal it leaves a notice and returns null; do not try again.
  // Makes no CUDA call, so it is safe while the driver is starting.
  static Capture* start(const Cupti& cupti, GpuHooks hooks);
  // Null in the child of a fork, where a flush would wait for ever for CUPTI's thread.
  static Capture* current();

  // Switches on, on the calling thread, if the controller's phase asks for it.
  void follow_phase();
  // Another client wants CUPTI's one subscription, or its one stream of records.
  void give_up_subscription();
  void give_up_records();
  void finish();
  [[nodiscard]] bool is_behind(Ticks time) const;

 private:
  enum class State : uint8_t { kSubscribed, kEnabled, kDisabled, kEnded };

  Capture(const Cupti& cupti, GpuHooks hooks);
  std::string subscribe();
  void enable();
  void disable();
  void end();
  void flush(bool forced);
  [[noreturn]] void run();
  static void on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource);
  void on_graph_capture(bool begins, const CUpti_CallbackData& call);

  const Cupti cupti_;
  const GpuHooks hooks_;
  RecordingWriter& recording_;
  ScheduleController& controller_;
  const CudaCalls functions_;
  ActivityBuffers buffers_;
  std::atomic<State> state_ = State::kSubscribed;
  std::atomic<CUpti_SubscriberHandle> subscriber_ = nullptr;
  // CUDA graphs that are being captured. CUPTI may allocate or wait when switched, which would ruin one.
  std::atomic<int> graph_captures_ = 0;

  std::timed_mutex mutex_;  // for switching and flushing; no CUPTI callback takes it
  CuptiClock clock_;
  ActivityStore store_;
  Ticks disabled_ = kNever;
};

// Call once attached to LibTorch. Only the first call tries, and leaves a notice if capture cannot start.
void start_capture();
// Leaves CUPTI's activity records to the program's own profiler, whether or not capture has started.
void give_up_records();

}  // namespace torchprof
