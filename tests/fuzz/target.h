// The entry point of a fuzz target, and require() for stating invariants. require() aborts in every build, so
// the saved inputs also work as regression tests.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace torchprof {

inline void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "Invariant violated: %s.\n", rule);
  std::abort();
}

}  // namespace torchprof
