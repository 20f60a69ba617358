// Lists CUDA's API functions by callback id, and decides which to record, since programs poll some of them
// thousands of times a step. The runtime API has a deny list, so that new launch functions are recorded. The
// driver API, which is mostly called by the runtime, has an allow list.
#pragma once

#include <vector>

#include "shim/cuda/cupti_library.h"

namespace torchprof {

class CudaCalls {
 public:
  struct Function {
    std::string name;  // without its version suffix; empty for an unused id
    bool wanted = false;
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
