// A helper process, such as a DataLoader worker, has no steps of its own. It records when its leader does:
// the nearest ancestor that is recording and is not itself following another. It watches that one's header.
#pragma once

#include <string>

#include "collector/recording/disk_budget.h"
#include "collector/recording/format.h"

namespace torchprof {

// This process's leader. Null if no ancestor has a recording in this folder.
const FileHeader* find_leader(const std::string& recording_folder);

// A DataLoader starts new workers every epoch, which over a week would fill the disk. This removes the
// recordings of dead helpers that hold nothing to keep: those that never saw a window, and those of `leader`
// that its flight recorder has let go.
void remove_spent_helpers(const std::string& recording_folder, const FileHeader& leader,
                          const DiskBudget& budget);

}  // namespace torchprof
