// What `torchprof docker run` does once the engine's client has returned: it makes the recording the caller's
// own, has the report made, and carries out --rm. Nothing here changes the exit status.
#pragma once

#include <filesystem>

#include "launcher/containers/engine.h"

namespace torchprof {

struct Launch {
  std::string engine;
  std::string label;                      // that only this container has
  std::filesystem::path folder;           // the run's, on the host
  std::string folder_inside;              // only its recording folder is shared with the host
  std::filesystem::path previous_latest;  // what `latest` pointed to
  bool remove = false;
  bool shared = false;  // the user named the run, so other containers may record in it
};

// Makes the run's folder, for a container that may run as any user. Throws std::system_error.
void prepare_folder(Launch& launch);
// All signals must be blocked. If the container is still running, a process stays behind to wait for it.
void finish_launch(const Launch& launch, bool failed);

}  // namespace torchprof
