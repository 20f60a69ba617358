// Tracks the Python threads that have called PyTorch. If such a thread returns from an operator after the
// interpreter is finalised, it aborts the process, so the exit handler must not wait while one is running.
#pragma once

namespace torchprof {

// Call on any thread that calls PyTorch. Only a thread's first call does any work.
void track_python_thread();
// Asks the kernel, because outside a window we do not track whether a thread is inside an operator.
bool other_python_thread_is_running();

}  // namespace torchprof
