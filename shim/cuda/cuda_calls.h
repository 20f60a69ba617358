// CUDA's API functions by their callback ids, and which are worth recording. Programs poll some of them
// thousands of times a step. The runtime has a list of those to drop, so that new ways to launch are kept;
// the driver, which is mostly called beneath the runtime, has a list of those to keep.
#pragma once

#include <vector>

#include "shim/cuda/cupti_library.h"

namespace torchprof {

class CudaCalls {
 public:
  struct Function {
    std::string name;  // without its version; empty for an unused id
    bool wanted = false;
  };

  explicit CudaCalls(const Cupti& cupti);
  // By callback id.
  [[nodiscard]] const std::vector<Function>& runtime() const { return runtime_; }
  [[nodiscard]] const std::vector<Function>& driver() const { return driver_; }

 private:
  std::vector<Function> runtime_;
  std::vector<Function> driver_;
};

}  // namespace torchprof
