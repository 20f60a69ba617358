// Tells the sampler whether a thread is inside an operator, even between windows, when no operator's end is
// seen. A thread is inside one if it has released the GIL at the instruction that called its latest operator.
#pragma once

#include <atomic>

#include "shim/python/frames.h"

namespace torchprof {

// The FrameWalk::location() of this thread's latest operator or range.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local uint64_t operator_site = 0;
inline constinit std::atomic<bool> operator_sites_wanted = false;

inline void note_operator_site() {
  if (operator_sites_wanted.load(std::memory_order_acquire)) operator_site = FrameWalk().location();
}

}  // namespace torchprof
