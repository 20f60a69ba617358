// Work on a trace's strings. Most are a few bytes long, for which a call to the C library costs more than the
// work.
#pragma once

#include <cstring>
#include <string>

namespace torchprof {

// Calls `move` with the offset and the constant size of stretches that together cover `size` bytes. Returns
// false, having done nothing, if that is too many.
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
  return cover_short(a.size(),
                     [&](size_t at, size_t size) { same &= std::memcmp(&a[at], &b[at], size) == 0; })
             ? same
             : a == b;
}

bool is_ascii(std::string_view text);

}  // namespace torchprof
