// Where a run's mapped files live. Only local files are mapped: on a network file system a page fault can
// stall the job, and a full quota is a SIGBUS. A run that is recorded elsewhere has a link to that place in
// its recording folder, one per host, and the renderer copies from there.
#pragma once

#include <string>
#include <vector>

#include "collector/run.h"

namespace torchprof {

// The folders to try, best first. The run's recording folder must exist.
std::vector<std::string> spool_candidates(const Run& run);
// Makes a candidate ready for recording, and links to it if need be. Returns 0 or an errno.
int prepare_spool(const Run& run, const std::string& candidate);

std::string spool_link(const std::string& run_folder);

}  // namespace torchprof
