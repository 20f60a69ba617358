// What a fuzz target defines, and how it states a rule. A broken rule stops the ordinary build too, so a kept
// input is a test there.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace torchprof {

inline void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "This does not hold: %s.\n", rule);
  std::abort();
}

}  // namespace torchprof
