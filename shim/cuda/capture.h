// One process's CUPTI session, from subscribing to the last flush. A background thread flushes a few times a
// second, so that a killed job loses little. A Capture is never destroyed and never calls cuptiFinalize. It
// forces a flush only at the very end, because that corrupts the records of kernels that are still running.
#pragma once

#include <mutex>

#include "shim/cuda/activity_buffers.h"
#include "shim/cuda/activity_store.h"
#include "shim/gpu/gpu.h"

namespace torchprof {

class Capture {
 public:
  // Subscribes to CUPTI without enabling tracing. If CUPTI refuses, adds a notice and returns null; do not
  // retry. Makes no CUDA call, so it is safe while the driver is initialising.
  static Capture* start(const Cupti& cupti, GpuHooks hooks);
  // Returns null in a forked child, where a flush would wait for ever for CUPTI's thread.
  static Capture* current();

  // Enables tracing, on the calling thread, if the controller's GpuPhase asks for it.
  void apply_phase();
  // Call these when another client wants CUPTI's only subscription, or its only stream of activity records.
  void give_up_subscription();
  void give_up_records();
  void finish();
  [[nodiscard]] bool awaits_records_until(Ticks time) const;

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
  // CUDA graph captures in progress. Switching CUPTI on or off may allocate or wait, which breaks them.
  std::atomic<int> graph_captures_ = 0;

  std::timed_mutex mutex_;  // guards switching and flushing; no CUPTI callback takes it
  CuptiClock clock_;
  ActivityStore store_;
  Ticks disabled_ = kNever;
};

// Call after attaching to LibTorch. Only the first call has an effect; it adds a notice if it fails.
void start_capture();
// Leaves CUPTI's activity records to the program's own profiler, whether or not capture has started.
void give_up_records();

}  // namespace torchprof
