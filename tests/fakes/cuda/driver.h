// The functions of the fake driver that the fake libcupti calls.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

enum class DriverState { kLoaded, kStarting, kStarted };
DriverState driver_state();

// The device has one queue of work. Times are nanoseconds since the Unix epoch.
uint64_t now();
std::atomic<uint64_t>& queue_is_free_at();
std::atomic<bool>& is_capturing();

// Aborts on a use that CUPTI's documentation forbids, or that is known to crash or hang.
inline void forbid(bool happened, const char* what) {
  if (!happened) return;
  std::fprintf(stderr, "FORBIDDEN: %s\n", what);
  std::abort();
}
