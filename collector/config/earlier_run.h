// Handles a run name that already belongs to a finished run. The new command gets the name, and the finished
// run is renamed to NAME.<start time>-<hash>. Commands that overlap in time, or might, share one run instead:
// sharing a run by mistake loses nothing, but splitting one by mistake loses ranks.
#pragma once

#include "collector/config/run.h"

namespace torchprof {

// Whether the run's folder holds an earlier run, which had finished when this command started.
bool holds_earlier_run(const Run& run);
// Renames such an earlier run. All processes of the new run may call this concurrently, on any host.
void set_earlier_run_aside(const Run& run);

}  // namespace torchprof
