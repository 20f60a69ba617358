// A helper process, such as a DataLoader worker, has no steps of its own. It records when its leader does:
// the nearest ancestor that is recording and is not itself following another. It watches that one's header.
#pragma once

#include <string>

#include "collector/format.h"

namespace torchprof {

// Null if no ancestor has a recording in this folder.
const FileHeader* find_leader(const std::string& recording_folder, const FileHeader& own);

// A DataLoader starts new workers every epoch, which over a week would fill the disk. This removes the
// recordings of `own`'s dead siblings that followed a leader and never saw a window.
void remove_spent_helpers(const std::string& recording_folder, const FileHeader& own);

}  // namespace torchprof
