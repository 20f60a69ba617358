// Brings this host's recordings from its spool into the run's folder, where the other hosts can read them.
#pragma once

#include <filesystem>

namespace torchprof {

// A process that runs gets a copy as of now. The recording of one that has ended is moved. An empty spool is
// removed. The copies stay within our share of the disk, which leaves room for the job and for the report.
// If some recording is not copied, copies the others and throws std::system_error, having lost nothing.
void collect_spool(const std::filesystem::path& run);

}  // namespace torchprof
