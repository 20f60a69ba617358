// Finds the loop in a sequence of operator names, for programs with no marker at all.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace torchprof {

struct Repetition {
  size_t begin = 0;
  size_t end = 0;
  size_t period = 0;
};

// Returns the longest exactly repeating run, with its shortest period: for example the loop over tokens, not
// the inner loop over layers. Returns nullopt if the run has too few repeats or covers too little of `names`.
std::optional<Repetition> find_repetition(std::span<const uint32_t> names);

}  // namespace torchprof
