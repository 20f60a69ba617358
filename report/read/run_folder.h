// The recordings in a run's folder, and those of this host that are still in a spool.
#pragma once

#include <filesystem>

#include "collector/recording_reader.h"

namespace torchprof {

struct RunFolder {
  std::filesystem::path path;
  std::vector<RecordingInfo> recordings;  // oldest first
  std::vector<std::string> unreadable;    // why each of the others could not be read
};

bool is_run_folder(const std::filesystem::path& path);
RunFolder list_run(const std::filesystem::path& path);
// The folders of one job's nodes, as one run. Throws std::runtime_error if they cannot be one job's.
RunFolder list_runs(const std::vector<std::filesystem::path>& paths);
// The same for two listings only if this host recorded nothing between them.
std::string recorded_state(const RunFolder& run);
// Whether the report in the run's folder is of all that `run` holds.
bool is_rendered(const RunFolder& run);
void mark_rendered(const RunFolder& run);
// Copies spooled recordings into the run's folder, and removes the originals of those that have ended.
void collect_spool(const RunFolder& run);

}  // namespace torchprof
