// A helper process, such as a DataLoader worker, has no steps of its own, so it records when its leader does.
// The leader is the nearest ancestor that has a recording and does not follow another process. A helper
// learns of windows by mapping its leader's file header.
#pragma once

#include <string>

#include "collector/recording/disk_budget.h"
#include "collector/recording/format.h"

namespace torchprof {

// Returns the header of this process's leader, or null if no ancestor has a recording in this folder.
const FileHeader* find_leader(const std::string& recording_folder);

// A DataLoader starts new workers every epoch, whose recordings would eventually fill the disk. This deletes
// the recordings of dead helpers that never saw a window, and those of `leader`'s dead helpers whose events
// have all expired under the flight recorder.
void remove_obsolete_helpers(const std::string& recording_folder, const FileHeader& leader,
                             const DiskBudget& budget);

}  // namespace torchprof
