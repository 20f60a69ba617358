// The recording's records about tensor memory.
#pragma once

#include <span>

#include "collector/format.h"

namespace torchprof {

struct RecordedMemory {
  void add(const RecordHead&, std::span<const std::byte>) {}
};

}  // namespace torchprof
