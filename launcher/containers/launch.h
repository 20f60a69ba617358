// The host's side of `torchprof docker run`: prepares the run's folder and, when the container has ended,
// adopts the recordings, makes the report and carries out --rm. Nothing here changes the exit status.
#pragma once

#include <filesystem>

#include "launcher/containers/engine.h"

namespace torchprof {

struct Launch {
  std::string engine;
  std::string label;                      // a label that only this container has
  std::filesystem::path folder;           // the run's folder on the host
  std::string folder_inside;              // the run's folder in the container; only recording/ is mounted
  std::filesystem::path previous_latest;  // where the `latest` link pointed before this run
  bool remove = false;                    // the user gave --rm
  bool shared = false;                    // the user named the run, so other containers may record in it
};

// Makes the run's folder, for a container that may run as any user. Throws std::system_error.
void prepare_folder(Launch& launch);
// All signals must be blocked. If the container is still running, a background process waits for it.
void finish_launch(const Launch& launch, bool failed);

}  // namespace torchprof
