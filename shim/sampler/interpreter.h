// Finds the interpreter's threads and the holder of its GIL, from a thread that never takes the GIL.
#pragma once

#include <sys/types.h>

#include <vector>

#include "shim/sampler/memory_copy.h"

namespace torchprof {

struct PythonThread {
  pid_t tid = 0;
  Address state = 0;    // its PyThreadState
  Address pthread = 0;  // its pthread_t, from which its thread-local variables lie at fixed offsets
};

class Interpreter {
 public:
  // Needs the GIL and a running frame. Returns nullopt if the structures are not as expected.
  static std::optional<Interpreter> find();

  // Leaves out threads that have no frame, unless they are among the `known` ones. Returns nullopt if the
  // list changed while it was being read.
  std::optional<std::vector<PythonThread>> threads(MemoryCopy& memory,
                                                   const std::vector<PythonThread>& known) const;
  // In a free-threaded build, whether the thread is running Python, and would hold the GIL if there were one.
  [[nodiscard]] bool holds_gil(const PythonThread& thread, MemoryCopy& memory) const;
  [[nodiscard]] bool is_oldest(const void* thread_state) const {
    return address_of(thread_state) == oldest_thread_;
  }
  // Whether a thread that waits on this futex is waiting for the GIL.
  [[nodiscard]] bool is_gil(Address futex) const;

 private:
  Address interpreter_ = 0;
  Address oldest_thread_ = 0;  // the main thread's state, which lives as long as the interpreter
  Address gil_ = 0;
  size_t tid_offset_ = 0;  // within a pthread
};

// Returns 0 for a thread that has no frame, and nullopt if its state cannot be read.
std::optional<Address> innermost_frame(Address thread_state, MemoryCopy& memory);

}  // namespace torchprof
