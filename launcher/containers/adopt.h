// Makes what a container left in a run's recording folder safe to read, and the caller's own.
#pragma once

#include <filesystem>

#include "launcher/containers/engine.h"

namespace torchprof {

// `run` is on the host, and `run_inside` is the same to the container, which may be gone. The files of other
// containers that are still recording are left alone.
void adopt_recordings(const std::filesystem::path& run, const std::optional<Container>& container,
                      const std::string& run_inside);

}  // namespace torchprof
