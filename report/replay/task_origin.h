// The name, line and module that a task of the graph is charged to.
#pragma once

#include "report/replay/replay.h"

namespace torchprof {

// The frames point into the profile, and are null if unknown.
struct TaskOrigin {
  std::optional<NameIndex> name;  // of the kernel, the call or the operator
  std::optional<NameIndex> operator_name;
  const Frame* own_line = nullptr;
  const Frame* users_line = nullptr;
  ModuleIndex module{};
};

// A long time outside operators has the line that was sampled in its middle. A short one is taken to prepare
// the next operator, and has its line.
TaskOrigin origin_of_task(const Replay& replay, size_t task);

}  // namespace torchprof
