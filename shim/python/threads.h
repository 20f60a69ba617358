// The Python threads that have called PyTorch. One that comes back from a call to find the interpreter
// finalised aborts the process, so the exit must not give it the time.
#pragma once

namespace torchprof {

// Call on any thread that calls PyTorch. Only a thread's first call costs anything.
void note_if_python_thread();
// Asks the kernel, since outside a window nothing else knows that a thread is inside an operator.
bool other_python_thread_is_running();

}  // namespace torchprof
