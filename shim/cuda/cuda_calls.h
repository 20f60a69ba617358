// Lists CUDA's API functions by callback id, and chooses those to record: the calls that launch, copy, wait
// or allocate. Programs call some of the others thousands of times a step.
#pragma once

#include <vector>

#include "shim/cuda/cupti_library.h"

namespace torchprof {

class CudaCalls {
 public:
  struct Function {
    std::string name;  // without its version suffix; empty for an unused id
    bool wanted = false;
    bool queues_work = false;  // the call leads to a record of work on the device
    bool replays_graph = false;
  };

  explicit CudaCalls(const Cupti& cupti);
  // Both lists are indexed by callback id.
  [[nodiscard]] const std::vector<Function>& runtime() const { return runtime_; }
  [[nodiscard]] const std::vector<Function>& driver() const { return driver_; }

 private:
  std::vector<Function> runtime_;
  std::vector<Function> driver_;
};

}  // namespace torchprof
