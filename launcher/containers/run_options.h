// The words after `docker run`. The engine judges them: we only find where its options end, and which is
// which.
#pragma once

#include "launcher/containers/engine.h"

namespace torchprof {

struct RunOptions {
  Words options;  // as given, but for --rm
  Words shaping;  // those of them that decide the container's files and environment, and have no other effect
  Words image_and_command;
  bool remove = false;
  bool help = false;
};

// Throws UsageError.
RunOptions parse_run_options(const Words& words);

}  // namespace torchprof
