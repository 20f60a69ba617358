// Splits the arguments of `docker run` into options, and the image with its command. Validating the options
// is left to the engine.
#pragma once

#include "launcher/containers/engine.h"

namespace torchprof {

struct RunOptions {
  Words options;  // as given, without --rm
  // The options that only decide the container's files and environment, and so are safe to give to the
  // temporary container that probes the image.
  Words probe_options;
  Words image_and_command;
  bool remove = false;
  bool help = false;
};

// Throws UsageError.
RunOptions parse_run_options(const Words& words);

}  // namespace torchprof
