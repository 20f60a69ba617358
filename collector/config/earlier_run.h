// A name that the user chose may already belong to a finished run. The new command then gets the name, and
// the finished run moves to NAME.<its start>-<salt>. Commands that overlap in time share their run instead,
// and so do any that might: a run that is shared by mistake loses nothing, and one that is split by mistake
// loses ranks.
#pragma once

#include "collector/config/run.h"

namespace torchprof {

// Whether the run's folder holds an earlier run, which had finished when this command started.
bool holds_earlier_run(const Run& run);
// Moves such a run out of the way. Every process of the new run may call this, on any host, at the same time.
void set_earlier_run_aside(const Run& run);

}  // namespace torchprof
