// Inline copy and comparison for a trace's strings. Most are so short that a libc call would dominate.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>

namespace torchprof {

// Calls `move(offset, constant_size)` on possibly overlapping blocks that together cover `size` bytes.
// Returns false, without calling `move`, if `size` is over 16.
template <typename Move>
[[gnu::always_inline]] inline bool cover_short(size_t size, Move move) {
  if (size < 4) {
    if (size == 0) return true;
    move(0, 1);
    move(size / 2, 1);
    move(size - 1, 1);
  } else if (size < 8) {
    move(0, 4);
    move(size - 4, 4);
  } else if (size <= 16) {
    move(0, 8);
    move(size - 8, 8);
  }
  return size <= 16;
}

inline void copy_short(std::string_view text, char* to) {
  if (!cover_short(text.size(), [&](size_t at, size_t size) { std::memcpy(to + at, &text[at], size); }))
    text.copy(to, text.size());
}

inline bool same_short(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  bool same = true;
  const auto compare = [&](size_t at, size_t size) { same &= std::memcmp(&a[at], &b[at], size) == 0; };
  return cover_short(a.size(), compare) ? same : a == b;
}

inline bool is_ascii(std::string_view text) {
  uint64_t bits = 0;
  for (std::array<uint64_t, 4> words{}; text.size() >= sizeof words; text.remove_prefix(sizeof words)) {
    std::memcpy(words.data(), text.data(), sizeof words);
    bits |= (words[0] | words[1]) | (words[2] | words[3]);
  }
  for (const char c : text) bits |= static_cast<uint8_t>(c);
  return (bits & 0x8080808080808080) == 0;
}

}  // namespace torchprof
