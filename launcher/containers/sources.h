// Copies a job's source files and native binaries from its container into the run's folder. The report quotes
// the sources, and finds line numbers in the binaries: see report/symbolize/copied_files.h.
#pragma once

#include "launcher/containers/engine.h"
#include "report/read/recording/run_folder.h"

namespace torchprof {

// Leaves out a file that was modified after the run began.
void fetch_sources(const Container& container, const RunFolder& run);

}  // namespace torchprof
