// An orderly exit: seal the recording and, unless a launcher or a Flyte task's entry process will, have the
// report made and published. Nothing here calls torch or Python, which may be gone, and nothing here can
// change the exit status.
#pragma once

namespace torchprof {

// Acts once in a process, however often it is called.
void leave_run();

}  // namespace torchprof
