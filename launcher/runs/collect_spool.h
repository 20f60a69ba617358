// Brings this host's recordings from its spool into the run's folder, where the other hosts can read them.
#pragma once

#include <filesystem>

namespace torchprof {

enum class Copying {
  kEverything,
  kWithinShareOfDisk,  // for a job that goes on, and may need the disk
};

// A process that runs gets a copy as of now. The recording of one that has ended is moved. An empty spool is
// removed. Throws std::system_error, having lost nothing.
void collect_spool(const std::filesystem::path& run, Copying copying);

}  // namespace torchprof
