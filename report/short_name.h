#pragma once

#include "collector/text.h"

namespace torchprof {

constexpr size_t kLongestShortName = 1000;

// Valid UTF-8, cut and marked if it is long. For a name that each of many frames, modules or steps has a copy
// of.
inline std::string short_name(std::string_view text) {
  if (text.size() <= kLongestShortName) return valid_utf8(text);
  size_t end = kLongestShortName;
  while (end > 0 && (static_cast<uint8_t>(text[end]) & 0xc0) == 0x80) --end;
  return valid_utf8(text.substr(0, end)) + "… (truncated)";
}

}  // namespace torchprof
