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

// The longest stretch that repeats exactly, with its shortest period: so the loop over tokens, not the one
// over layers inside it. Nothing if it repeats too few times, or is a small part of the whole.
std::optional<Repetition> find_repetition(std::span<const uint32_t> names);

}  // namespace torchprof
