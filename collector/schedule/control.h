// The control file: a small file in the recording folder that every process of the run on this host maps. It
// lets `torchprof start` and `stop` reach a running job without signals or sockets, and it holds the counter
// of the run's disk usage. Only its owner can write it.
#pragma once

#include <optional>
#include <string>

#include "collector/recording/format.h"

namespace torchprof {

struct ControlCommand {
  bool record = false;
  // The first step that no rank had begun at the time of the command, so all ranks record the same steps.
  int64_t first_step = 0;
  int64_t step_count = 0;  // 0 for no limit
  Nanos until{};           // CLOCK_MONOTONIC; 0 for no limit
};

struct ControlPage {
  uint64_t changes;  // a seqlock counter: odd while the command is being written
  ControlCommand command;
  uint64_t recorded_bytes;   // see DiskBudget
  uint32_t helpers_refused;  // 1 once a helper has found no room for a recording
};

std::string control_path(const std::string& recording_folder);
// Maps the control file, creating it if needed. The creator adds this host's recordings in the folder
// `earlier_recordings` to the run's disk usage. On failure, returns a page that is private to this process.
ControlPage& open_control(const std::string& recording_folder, const std::string& earlier_recordings);
// Returns null if the control file does not exist, or belongs to another user.
ControlPage* map_control(const std::string& recording_folder);
// Deletes a recording from outside the job, and subtracts its size from the run's disk usage.
void remove_recording(const std::string& path);
// Returns nullopt if no command has been given, or one is being written.
std::optional<ControlCommand> read_command(const ControlPage& page);
int write_command(const std::string& recording_folder, const ControlCommand& command);  // 0 or an errno

// Maps the first `bytes` of a file that this user owns, with MAP_SHARED. Returns null on failure.
void* map_start(const std::string& path, size_t bytes, int protection);

}  // namespace torchprof
