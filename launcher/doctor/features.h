// Holds a trial's summary.json against what program.py is known to do.
#pragma once

#include "launcher/doctor/checklist.h"
#include "launcher/doctor/trial.h"

namespace torchprof {

// Whether it left a page, a trace and a summary with every call of the program's one layer.
bool was_profiled(const Trial& trial);
// For a trial that was profiled. `cuda` is the setting.
void check_features(const Trial& trial, bool cuda, Checklist& checklist);

}  // namespace torchprof
