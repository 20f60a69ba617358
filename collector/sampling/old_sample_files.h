// A DataLoader starts new workers in every epoch, and their sample files would eventually fill the disk.
#pragma once

#include <string>

#include "collector/recording/disk_budget.h"

namespace torchprof {

// Deletes the sample files of this process's dead siblings, except for the first few and the latest few.
// Returns whether it deleted any.
bool remove_old_sample_files(const std::string& folder, const DiskBudget& budget);

}  // namespace torchprof
