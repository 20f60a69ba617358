// The callbacks that torchprof asks CUPTI for. They say what activity records cannot: which call made each
// node of a CUDA graph, which line made a launch outside any operator, and that CUPTI has failed. They run on
// the program's threads, inside CUDA, so they make no CUDA call.
#pragma once

#include <mutex>

#include "collector/recording/recording_writer.h"
#include "shim/cuda/cuda_calls.h"
#include "shim/gpu/gpu.h"

namespace torchprof {

void note_moment(RecordingWriter& recording, GpuMoment moment);

class CuptiCallbacks {
 public:
  CuptiCallbacks(const Cupti& cupti, const CudaCalls& functions, GpuHooks hooks, RecordingWriter& recording)
      : cupti_(cupti), functions_(functions), hooks_(hooks), recording_(recording) {}

  CUptiResult subscribe();
  void watch_launches(bool on);
  // Call after a graph's capture has begun or ended. Operators are described for as long as one is under way.
  void follow_graph_captures();
  [[nodiscard]] bool has_seen_conditional_node() const { return has_conditional_node_; }

 private:
  enum class Role : uint8_t { kNone, kLaunch, kBeginCapture, kEndCapture };

  static void on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource);
  void on_driver_call(Role role, const CUpti_CallbackData& call);
  void on_fatal_error(const void* data) const;
  void ask_for(Role role, bool on);

  const Cupti& cupti_;
  const CudaCalls& functions_;
  const GpuHooks hooks_;
  RecordingWriter& recording_;
  std::vector<Role> roles_;  // by the driver's callback id
  std::atomic<bool> has_conditional_node_ = false;
  std::mutex mutex_;
  bool describes_operators_ = false;
};

}  // namespace torchprof
