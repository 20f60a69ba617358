// The exit handler. It seals the recording and runs the renderer, unless a launcher or a Flyte task's entry
// process will do that. It never calls torch or Python, which may already be destroyed, and it never changes
// the exit status.
#pragma once

namespace torchprof {

// Registers the handler again, so that it runs before every handler registered so far. It runs only once.
void leave_run_at_exit();

}  // namespace torchprof
