// An orderly exit: seal the recording and, unless a launcher or a Flyte task's entry process will, have the
// report made and published. Nothing here calls torch or Python, which may be gone, and nothing here can
// change the exit status.
#pragma once

namespace torchprof {

// Has the process leave its run before the exit handlers that were registered earlier. It leaves only once,
// however often this is called.
void leave_run_at_exit();

}  // namespace torchprof
