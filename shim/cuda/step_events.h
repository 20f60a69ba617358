// The light way to watch a GPU, with no CUPTI. A CUDA event follows each step's work on the step's stream,
// and says when the GPU finished that step. Events are read at the ends of later steps, without blocking.
#pragma once

#include <cuda.h>

#include <deque>
#include <mutex>

#include "collector/recording/gpu_records.h"
#include "collector/recording/recording_writer.h"

namespace torchprof {

class StepEvents {
 public:
  // Call after the driver has started. `on_first_event` runs once a context exists.
  StepEvents(RecordingWriter& recording, void (*on_first_event)());

  // Call on the thread that has just left a step. Does nothing if this step has an event already.
  void mark(Ticks step_end);
  void finish();  // waits, for up to a second, for the steps that the GPU is still running

 private:
  struct Mark {
    CUevent event = nullptr;
    Ticks step_end{};
    Ticks earliest{};  // the latest time at which the event is known not to have been reached
  };

  [[nodiscard]] CUstream current_stream() const;
  void record_event(Ticks step_end);
  void read_events();
  template <typename Work>
  void without_disturbing_captures(Work work);

  RecordingWriter& recording_;
  void (*on_first_event_)();
  decltype(&cuCtxGetCurrent) get_context_ = nullptr;
  decltype(&cuCtxGetDevice) get_device_ = nullptr;
  decltype(&cuStreamIsCapturing) is_capturing_ = nullptr;
  decltype(&cuThreadExchangeStreamCaptureMode) exchange_mode_ = nullptr;
  decltype(&cuEventCreate) create_ = nullptr;
  decltype(&cuEventRecord) record_ = nullptr;
  decltype(&cuEventQuery) query_ = nullptr;
  CUresult (*elapsed_)(float*, CUevent, CUevent) = nullptr;
  int32_t (*get_torchs_stream_)(int32_t, void**) = nullptr;

  std::mutex mutex_;
  bool works_;  // false after any error, which is the program's to find
  CUcontext context_ = nullptr;
  Ticks last_marked_{};
  std::deque<Mark> pending_;
  std::vector<CUevent> unused_;
  CUevent previous_ = nullptr;  // the last event that the GPU reached
  Ticks previous_done_{};
};

}  // namespace torchprof
