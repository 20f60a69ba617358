// Reads sample files into a profile, and decides which rank each of them belongs to.
#pragma once

#include "report/read/recording/process_record.h"

namespace torchprof {

// What the main process's recording says about the files in frames. A sample file does not repeat it.
struct FileFacts {
  std::vector<std::string> library_folders;
  std::map<std::string, NotebookCell> cells;
};

// Returns each rank's sample files. A file goes to the rank of its own process, or else of the nearest
// ancestor with a recording. Files of other processes, such as torchrun's, and of other attempts are left
// out.
std::map<int, std::vector<RecordingInfo>> assign_sample_files(
    const std::vector<RecordingInfo>& files, const std::map<int, std::vector<ProcessImages>>& ranks);

// Returns the newest sample file of the recording's process, or null.
const RecordingInfo* sample_file_of(const RecordingInfo& recording, const std::vector<RecordingInfo>& files);

// Sets the profile's samples and its `run`. The profile must already have its processes.
void add_samples(const std::vector<RecordingInfo>& files, const ProcessImages& main, const FileFacts& facts,
                 const Clocks& clocks, Profile& profile);

}  // namespace torchprof
