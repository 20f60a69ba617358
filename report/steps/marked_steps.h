// Finds an imported trace's steps: its ProfilerStep ranges, else its optimizer's steps, else its fetches.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// The main process must be nested and linked, and have its windows.
void find_marked_steps(Profile& profile);

}  // namespace torchprof
