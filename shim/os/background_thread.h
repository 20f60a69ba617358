// Starts a detached thread that receives none of the program's signals.
#pragma once

#include <pthread.h>

#include "shim/os/blocked_signals.h"

namespace torchprof {

// Calls `object.run()` on the new thread. The object must never be destroyed.
template <typename Object>
void start_background_thread(const char* name, Object& object) {
  const auto run = [](void* self) -> void* {
    static_cast<Object*>(self)->run();
    return nullptr;
  };
  const BlockedSignals blocked;
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, run, &object) != 0) return;
  pthread_setname_np(thread, name);
  pthread_detach(thread);
}

}  // namespace torchprof
