// A small file beside the recordings, which every process of the run on this host maps. It is how `torchprof
// start` and `stop` reach a running job with no signal and no socket, and where the processes count the disk
// space that they take. Only its owner can write it.
#pragma once

#include <optional>
#include <string>

#include "collector/recording/format.h"

namespace torchprof {

struct ControlCommand {
  bool record = false;
  // For steps: the first that no rank had begun when the order was given, so that all take the same ones.
  int64_t first_step = 0;
  int64_t step_count = 0;  // 0 for no limit
  Nanos until{};           // CLOCK_MONOTONIC; 0 for no limit
};

struct ControlPage {
  uint64_t changes;  // odd while the order is being written
  ControlCommand order;
  uint64_t recorded_bytes;   // see DiskBudget
  uint32_t helpers_refused;  // 1 once a helper has found no room for a recording
};

std::string control_path(const std::string& recording_folder);
// Creates the file if need be, and then counts this host's recordings in `earlier_recordings` as the run's.
// Failing that, gives a page that no other process shares.
ControlPage& open_control(const std::string& recording_folder, const std::string& earlier_recordings);
// Null if there is no such file of ours.
ControlPage* map_control(const std::string& recording_folder);
// Deletes a recording from outside the job, and takes its bytes off the run's count.
void remove_recording(const std::string& path);
// Nothing if there has been no order, or one is half written.
std::optional<ControlCommand> read_order(const ControlPage& page);
// Returns 0 or an errno.
int write_order(const std::string& recording_folder, const ControlCommand& order);

// The first bytes of a file of ours, shared. `protection` is as for mmap. Null on failure.
void* map_start(const std::string& path, size_t bytes, int protection);

}  // namespace torchprof
