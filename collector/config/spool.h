// Where a run's mapped files live. Only local files are mapped: on a network file system a page fault can
// stall the job, and a full quota is a SIGBUS. A run that is recorded elsewhere has a link to that place in
// its recording folder, one per host, and the renderer copies from there.
#pragma once

#include <string>
#include <vector>

#include "collector/config/run.h"

namespace torchprof {

// The folders to try, best first. The run's recording folder must exist.
std::vector<std::string> spool_candidates(const Run& run);
// Makes a candidate ready for recording, and links to it if need be. Returns 0 or an errno.
int prepare_spool(const Run& run, const std::string& candidate);

// The folder that a run uses inside a scratch folder.
std::string spool_in(std::string_view scratch, const std::string& run_folder);

// The link is there for as long as the spool holds anything.
constexpr std::string_view kSpoolSuffix = ".spool";
std::string spool_link(const std::string& run_folder);

}  // namespace torchprof
