// Reads a run's recordings into profiles.
#pragma once

#include "report/read/run_folder.h"
#include "report/source.h"

namespace torchprof {

// Throws std::runtime_error if the run holds nothing that can be read.
Source open_run(const RunFolder& run);

}  // namespace torchprof
