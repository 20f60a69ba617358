// Chooses the spool: the folder that holds a run's mapped recordings. It must be local, because on a network
// file system a page fault can stall the job and a full quota raises SIGBUS. If the spool is outside the
// run's folder, each host leaves a link file to it there, and the renderer copies the recordings from it.
#pragma once

#include <string>
#include <vector>

#include "collector/config/run.h"

namespace torchprof {

// Returns the folders to try, best first. The run's recording folder must already exist.
std::vector<std::string> spool_candidates(const Run& run);
// Creates a candidate folder, and writes the link file if one is needed. Returns 0 or an errno.
int prepare_spool(const Run& run, const std::string& candidate);

// Returns the path of a run's spool inside a scratch folder such as /tmp.
std::string spool_in(std::string_view scratch, const std::string& run_folder);

// The link file holds the spool's path, and exists for as long as the spool holds any recording.
constexpr std::string_view kSpoolSuffix = ".spool";
std::string spool_link(const std::string& run_folder);

}  // namespace torchprof
