// Some of summary.json's tables grow with the length of a run. The page has a bounded part of each, so that
// it opens quickly after a week's run.
#pragma once

#include "report/results/summary.h"

namespace torchprof {

// Adds a notice of each cut that the reader could see.
void limit_for_page(Summary& summary);

}  // namespace torchprof
