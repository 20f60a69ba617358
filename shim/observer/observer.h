// The RecordFunction callbacks, which are the hot path. The callbacks for ranges are always on, because steps
// and range totals cover the whole run. The callbacks for operators are normally off outside windows.
#pragma once

#include <optional>

#include "shim/torch/libtorch.h"

namespace torchprof {

void observe_torch(const LibTorch& torch);

struct OpenSpan;

// Records its own lifetime as an operator, for work around which PyTorch has none. Does nothing until the
// process has run an operator of PyTorch's. Like an operator, it may take the GIL.
class OwnOperator {
 public:
  explicit OwnOperator(const char* name);
  OwnOperator(const OwnOperator&) = delete;
  OwnOperator& operator=(const OwnOperator&) = delete;
  ~OwnOperator();

 private:
  std::optional<OpenSpan*> span_;  // null outside windows
};

}  // namespace torchprof
