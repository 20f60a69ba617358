// Formats times, sizes, percentages and names for people to read, in sentences and on terminals.
#pragma once

#include <string>

#include "collector/base/clock.h"
#include "collector/base/text.h"

namespace torchprof {

// Returns part / whole, or 0 if `whole` is not positive.
inline double share_of(Nanos part, Nanos whole) {
  return whole > Nanos() ? static_cast<double>(part.count()) / static_cast<double>(whole.count()) : 0;
}

// These return, for example, "1.50 ms", "41.9 MB" and "37%".
std::string readable_time(Nanos time);
std::string readable_bytes(double bytes);
std::string readable_share(Nanos part, Nanos whole);
// Returns, for example, "1 step" or "2 steps".
std::string counted(int64_t count, std::string_view noun);

// Returns `name` made printable, and clipped to about `width` characters.
std::string readable_name(std::string_view name, size_t width = 60);

constexpr size_t kMaxShortNameLength = 1000;
// Returns valid UTF-8, truncated if it is long. Use it for a name that many frames, modules or steps copy.
inline std::string short_name(std::string_view text) {
  return valid_utf8(truncated(text, kMaxShortNameLength));
}

}  // namespace torchprof
