// Keeps the time between a notebook's cells out of its steps.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// A step runs from one optimizer step or fetch to the next, so it may span two cells. Its time becomes
// unknown.
void separate_cells(Profile& profile);

}  // namespace torchprof
