// This process's rank in a distributed job. The process group knows best, since mp.spawn sets no variable;
// the environment serves until one is made.
#pragma once

#include "collector/recording/recording_writer.h"

namespace torchprof {

void take_rank_from_environment(RecordingWriter& recording);

}  // namespace torchprof
