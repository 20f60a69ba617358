// The recordings in a run's folder, and those of this host that are still in a spool.
#pragma once

#include <filesystem>

#include "collector/reader/recording_reader.h"

namespace torchprof {

struct RunFolder {
  std::filesystem::path path;
  std::vector<RecordingInfo> recordings;  // oldest first
  std::vector<std::string> unreadable;    // why each of the others could not be read
  std::vector<std::string>
      unseen_hosts;  // other hosts that record in a spool, and have copied nothing from it
};

bool is_run_folder(const std::filesystem::path& path);
RunFolder list_run(const std::filesystem::path& path);
// The folders of one job's nodes, as one run. Throws std::runtime_error if they cannot be one job's.
RunFolder list_runs(const std::vector<std::filesystem::path>& paths);
// The same for two listings, on any hosts, only if they would give the same report.
std::string recorded_state(const RunFolder& run);
// Throws std::runtime_error, with the reason, if the run has no recording that can be read.
void require_recordings(const RunFolder& run);
// A sentence that names the unseen hosts, and says how to get their recordings.
std::string advice_on_unseen_hosts(const RunFolder& run);

}  // namespace torchprof
