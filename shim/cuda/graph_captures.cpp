#include "shim/cuda/graph_captures.h"

#include <unistd.h>

#include <atomic>
#include <mutex>
#include <set>

#include "collector/base/clock.h"

namespace torchprof {
namespace {

// The limit keeps a flush that is blocked by a hung GPU from blocking the program too.
constexpr std::chrono::seconds kMaxWait(1);

std::mutex mutex;
// Each side raises its own count before it reads the other's, so they cannot both go ahead.
std::atomic<size_t> captures;
std::atomic<int> own_calls;
std::atomic<bool> graph_was_made;

std::set<const void*>& captured_streams() {
  static auto& streams = *new std::set<const void*>;
  return streams;
}

}  // namespace

bool begin_graph_capture(const void* stream) {
  {
    const std::lock_guard lock(mutex);
    if (!captured_streams().insert(stream).second) return false;
    ++captures;
  }
  note_graph();
  const Nanos deadline = system_time(CLOCK_MONOTONIC) + kMaxWait;
  while (own_calls > 0 && system_time(CLOCK_MONOTONIC) < deadline) usleep(50);
  return true;
}

void end_graph_capture(const void* stream) {
  const std::lock_guard lock(mutex);
  captures -= captured_streams().erase(stream);
}

bool is_capturing_graph() { return captures > 0; }

void note_graph() { graph_was_made = true; }

bool has_made_graph() { return graph_was_made; }

OutsideGraphCaptures::OutsideGraphCaptures() {
  ++own_calls;
  entered_ = captures == 0;
  if (!entered_) --own_calls;
}

OutsideGraphCaptures::~OutsideGraphCaptures() {
  if (entered_) --own_calls;
}

}  // namespace torchprof
