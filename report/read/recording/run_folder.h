// Lists a run's recordings: those in its folder, and those still in this host's spool.
#pragma once

#include <filesystem>

#include "collector/reader/recording_reader.h"

namespace torchprof {

struct RunFolder {
  std::filesystem::path path;
  std::vector<RecordingInfo> recordings;  // oldest first
  // Oldest first. If no process has run an operator yet, these are also listed as the recordings.
  std::vector<RecordingInfo> sample_files;
  std::vector<std::string> unreadable;    // an error message for each unreadable recording
  std::vector<std::string> unseen_hosts;  // other hosts that have copied nothing from their spools yet

  [[nodiscard]] std::vector<RecordingInfo> all_files() const;  // each file once
};

bool is_run_folder(const std::filesystem::path& path);
// kThisHostsCopies leaves out the spool, and so gives this host's recordings as the other hosts see them.
enum class Listing : uint8_t { kAll, kThisHost, kThisHostsCopies };
RunFolder list_run(const std::filesystem::path& path, Listing listing = Listing::kAll);
// Merges the folders of one job's nodes. Throws std::runtime_error if two folders have the same rank.
RunFolder list_runs(const std::vector<std::filesystem::path>& paths);
// A host-independent hash of the run's state. Equal hashes mean that the report would be the same.
std::string recorded_state(const RunFolder& run);
uint64_t hash_state(const RecordingInfo& info, uint64_t seed);
// Throws std::runtime_error, with the reason, if the run has no recording that can be read.
void require_recordings(const RunFolder& run);
// A sentence that names the unseen hosts, and says how to get their recordings.
std::string advice_on_unseen_hosts(const RunFolder& run);

}  // namespace torchprof
