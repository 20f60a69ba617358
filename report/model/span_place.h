// Identifies a span within its process, by index.
#pragma once

#include <cstdint>

namespace torchprof {

struct SpanPlace {
  uint32_t track = 0;
  uint32_t span = 0;

  auto operator<=>(const SpanPlace&) const = default;
};

}  // namespace torchprof
