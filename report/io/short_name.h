#pragma once

#include "collector/base/text.h"

namespace torchprof {

constexpr size_t kMaxShortNameLength = 1000;

// Valid UTF-8, cut and marked if it is long. For a name that each of many frames, modules or steps has a copy
// of.
inline std::string short_name(std::string_view text) {
  return valid_utf8(truncated(text, kMaxShortNameLength));
}

}  // namespace torchprof
