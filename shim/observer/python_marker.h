// Implements the marker `py:package.module.Class.method`, which records each call of a Python function as a
// range. The function may be imported or defined at any time, so we search for it before each outermost
// operator until it is found.
#pragma once

#include <atomic>

namespace torchprof {

extern constinit std::atomic<int> missing_python_markers;
inline bool python_markers_are_missing() {
  return missing_python_markers.load(std::memory_order_relaxed) != 0;
}

void prepare_python_markers();
void look_for_python_markers();

}  // namespace torchprof
