// Narrows a recording to one period of time, so that a report shows one task of a long-lived worker.
#pragma once

#include "collector/reader/recording_reader.h"

namespace torchprof {

void keep_period(Recording& recording, const TickInterval& period);

}  // namespace torchprof
