// Interposes the CUDA runtime's calls that capture and replay a graph. This needs no CUPTI, so it works
// before CUPTI has been touched, and in a process that never touches it.
#include "collector/base/errno_guard.h"
#include "collector/recording/markers.h"
#include "shim/cuda/cuda_start.h"
#include "shim/cuda/graph_captures.h"
#include "shim/observer/observer.h"
#include "shim/os/symbols.h"
#include "shim/os/versioned_symbols.h"

namespace torchprof {
namespace {

constexpr std::string_view kRuntimeLibrary = "libcudart";
constexpr int kInitializationError = 3;

// Remembers the definition for this thread's latest caller, since finding it walks the loaded libraries.
struct Original {
  const void* caller;
  void* function;

  template <typename... Arguments>
  int call(const void* from, const char* name, Arguments... arguments) {
    if (from != caller) {
      const ErrnoGuard guard;
      *this = {from, definition_for_caller(from, name, kRuntimeLibrary)};
    }
    return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)
                               : kInitializationError;
  }
};

[[gnu::tls_model("initial-exec")]] thread_local Original original_launch;

}  // namespace

int begin_capture(void* stream, int mode) TORCHPROF_INTERPOSE("cudaStreamBeginCapture");
int begin_capture(void* stream, int mode) {
  const bool began = before_graph_capture(stream);
  const int error = Original().call(__builtin_return_address(0), "cudaStreamBeginCapture", stream, mode);
  if (error != 0 && began) after_graph_capture(stream);
  return error;
}

// A failed call still ends the capture.
int end_capture(void* stream, void** graph) TORCHPROF_INTERPOSE("cudaStreamEndCapture");
int end_capture(void* stream, void** graph) {
  const int error = Original().call(__builtin_return_address(0), "cudaStreamEndCapture", stream, graph);
  after_graph_capture(stream);
  return error;
}

// A replay counts as an operator, so that a loop that only replays a graph has lines, steps and a schedule.
int launch_graph(void* graph, void* stream) TORCHPROF_INTERPOSE("cudaGraphLaunch");
int launch_graph(void* graph, void* stream) {
  note_graph();
  const OwnOperator replay(kGraphReplayName);
  return original_launch.call(__builtin_return_address(0), "cudaGraphLaunch", graph, stream);
}

}  // namespace torchprof
