// Copies the job's source files, and its native programs, from its container into its run's folder. The
// report quotes the first and finds line numbers in the second: see report/symbolize/copied_files.h.
#pragma once

#include "launcher/containers/engine.h"
#include "report/read/recording/run_folder.h"

namespace torchprof {

// Leaves out a file that was modified after the run began.
void fetch_sources(const Container& container, const RunFolder& run);

}  // namespace torchprof
