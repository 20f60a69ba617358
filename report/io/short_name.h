// Bounds the length of a name that many frames, modules or steps each hold a copy of.
#pragma once

#include "collector/base/text.h"

namespace torchprof {

constexpr size_t kMaxShortNameLength = 1000;

// Returns valid UTF-8. A name that is too long is truncated, and marked as truncated.
inline std::string short_name(std::string_view text) {
  return valid_utf8(truncated(text, kMaxShortNameLength));
}

}  // namespace torchprof
