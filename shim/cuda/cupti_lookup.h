// Chooses among the copies of libcupti that a process has loaded. CUPTI's symbols are versioned, so two major
// versions can share a process, and each client must reach the one that the dynamic linker would give it.
#pragma once

namespace torchprof {

// Returns the function that the code at `caller` would have called if torchprof did not interpose `name`.
void* cupti_function_for(const void* caller, const char* name);
// Returns a handle, for symbol_in(), to the copy that PyTorch's own profiler uses. Null if none is loaded.
void* cupti_of_torch();

}  // namespace torchprof
