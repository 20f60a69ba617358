// The edits of `torchprof what-if --scale WHAT=FACTOR`. A factor multiplies time, so 0.5 is twice as fast.
#pragma once

#include <string>

#include "report/replay/replay.h"

namespace torchprof {

struct Scaling {
  enum class Target : uint8_t { kKernel, kOperator, kLine, kHost, kGpu, kCommunication };

  Target target{};
  std::string pattern;  // of a name, or the end of a file's path
  int line = 0;
  double factor = 1;
};

// Throws std::invalid_argument with a message for the user.
Scaling parse_scaling(std::string_view text);

// Returns nothing if the replayed steps have nothing that the scaling applies to.
std::optional<Edit> edit_for(const Scaling& scaling, const Replay& replay);

}  // namespace torchprof
