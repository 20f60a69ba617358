// Runs a function on another thread. If no thread can be started, the function runs in the future's get().
#pragma once

#include <future>
#include <memory>

namespace torchprof {

// The new thread inherits the caller's priority. The future's destructor waits for the thread.
template <typename Work>
auto run_async(Work work) {
  // `work` is shared by both attempts, because a failed std::async has already consumed its argument.
  const auto run = [shared = std::make_shared<Work>(std::move(work))] { return (*shared)(); };
  try {
    return std::async(std::launch::async, run);
  } catch (const std::system_error&) {
    // std::async's own fallback covers a limit on threads, but not a sandbox that forbids them.
    return std::async(std::launch::deferred, run);
  }
}

}  // namespace torchprof
