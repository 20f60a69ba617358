// The functions of the fake driver that the fake libcupti calls.
#pragma once

#include <cstdio>
#include <cstdlib>

enum class DriverState { kLoaded, kStarting, kStarted };
DriverState driver_state();

// Aborts on a use that CUPTI's documentation forbids, or that is known to crash or hang.
inline void forbid(bool happened, const char* what) {
  if (!happened) return;
  std::fprintf(stderr, "FORBIDDEN: %s\n", what);
  std::abort();
}
