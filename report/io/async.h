// Work on another core. Where no thread can be started, it is done when its result is asked for.
#pragma once

#include <future>
#include <memory>

namespace torchprof {

// The thread has its starter's priority. The future waits for it when destroyed.
template <typename Work>
auto run_async(Work work) {
  // Shared, since a failed start has already consumed what it was given.
  const auto run = [shared = std::make_shared<Work>(std::move(work))] { return (*shared)(); };
  try {
    return std::async(std::launch::async, run);
  } catch (const std::system_error&) {
    // std::async's own fallback covers a limit on threads, but not a sandbox that forbids them.
    return std::async(std::launch::deferred, run);
  }
}

}  // namespace torchprof
