// Checks a trial's summary.json against what program.py is known to do.
#pragma once

#include "launcher/doctor/checklist.h"
#include "launcher/doctor/trial.h"

namespace torchprof {

// Whether the trial left a page, a trace and a summary with every call of the program's one layer.
bool was_profiled(const Trial& trial);
// Checks each feature in a trial that was profiled. `cuda` is the value of TORCHPROF_CUDA.
void check_features(const Trial& trial, bool cuda, Checklist& checklist);

}  // namespace torchprof
