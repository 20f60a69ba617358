// Tells the sampler whether a thread is inside an operator, even between windows, when no operator's end is
// seen. A thread is inside one if it has released the GIL at the instruction that called its latest operator.
#pragma once

#include <atomic>

#include "collector/base/field_at.h"
#include "shim/python/frames.h"
#include "shim/python/layout.h"

namespace torchprof {

// The FrameWalk::location() of this thread's latest operator or range.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local uint64_t operator_site = 0;
// Set only on the main thread, whose state lasts as long as the interpreter. Looking the state up at every
// operator would slow a loop of tiny operators by about 1%.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local const void* lasting_thread_state = nullptr;
// Null unless the sites are wanted.
inline constinit std::atomic<const PythonLayout*> operator_site_layout = nullptr;

[[gnu::always_inline]] inline void note_operator_site() {
  const PythonLayout* layout = operator_site_layout.load(std::memory_order_acquire);
  if (layout == nullptr) return;
  if (lasting_thread_state == nullptr) {
    operator_site = FrameWalk().location();
    return;
  }
  const auto* frame = field_at<const void*>(lasting_thread_state, layout->frame);
  if (layout->then) frame = field_at<const void*>(frame, *layout->then);
  if (frame != nullptr)
    operator_site =
        location_of(reinterpret_cast<uintptr_t>(frame), field_at<uint32_t>(frame, layout->position));
}

}  // namespace torchprof
