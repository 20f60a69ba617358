// Hashes a sequence of 64-bit words, with few enough collisions that the hash can identify the sequence.
#pragma once

#include <cstdint>

namespace torchprof {

inline uint64_t hash_word(uint64_t hash, uint64_t word) {
  const auto product = static_cast<__uint128_t>(hash + word + 0x2545f4914f6cdd1d) * 0x9e3779b97f4a7c15;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

inline uint64_t hash_word(uint64_t hash, const void* address) {
  return hash_word(hash, reinterpret_cast<uintptr_t>(address));
}

}  // namespace torchprof
