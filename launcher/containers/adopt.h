// Makes the files that a container left in a run's recording folder safe to read, and owned by the caller.
#pragma once

#include <filesystem>

#include "launcher/containers/engine.h"

namespace torchprof {

// `run` is the run's folder on the host, and `run_inside` is its path in the container. `container` is empty
// if the container is gone. The files of other containers that are still recording are left alone.
void adopt_recordings(const std::filesystem::path& run, const std::optional<Container>& container,
                      const std::string& run_inside);

}  // namespace torchprof
