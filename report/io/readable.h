// Figures and names as sentences and terminals have them.
#pragma once

#include <string>

#include "collector/base/clock.h"

namespace torchprof {

// 0 if there is no whole.
inline double share_of(Nanos part, Nanos whole) {
  return whole > Nanos() ? static_cast<double>(part.count()) / static_cast<double>(whole.count()) : 0;
}

// "1.50 ms", "41.9 MB", "37%"
std::string readable_time(Nanos time);
std::string readable_bytes(double bytes);
std::string readable_share(Nanos part, Nanos whole);
// Printable, and clipped to about `width` characters.
std::string readable_name(std::string_view name, size_t width = 60);

}  // namespace torchprof
