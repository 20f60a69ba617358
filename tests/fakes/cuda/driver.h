// What the stand-in libcupti asks of the stand-in driver.
#pragma once

#include <cstdio>
#include <cstdlib>

enum class DriverState { kLoaded, kStarting, kStarted };
DriverState driver_state();

// For what CUPTI's documents forbid, or is known to crash or hang.
inline void forbid(bool happened, const char* what) {
  if (!happened) return;
  std::fprintf(stderr, "FORBIDDEN: %s\n", what);
  std::abort();
}
