// Brings this host's recordings from its spool (a folder on a local disk) into the run's folder, where the
// other hosts can read them.
#pragma once

#include <filesystem>

namespace torchprof {

// Copies the recording of a running process, moves that of a finished process, and removes an empty spool.
// The copies stay within share_of_disk(), which leaves room for the job and for the report. A recording that
// cannot be copied stays in the spool, and std::system_error is thrown after the others have been copied.
void collect_spool(const std::filesystem::path& run);

// A failure is not fatal, because a folder without room for the recordings may have room for the report.
void try_to_collect_spool(const std::filesystem::path& run, bool quietly);

}  // namespace torchprof
