// Chooses among the copies of libcupti that a process has loaded. CUPTI's symbols are versioned, so two major
// versions can share a process, and each client must reach the one that the dynamic linker would give it.
#pragma once

namespace torchprof {

// The function that the code at `caller` would have called, had torchprof not defined one of that name.
void* cupti_function_for(const void* caller, const char* name);
// The copy that PyTorch's own profiler uses, for symbol_in(). Null if no copy is loaded.
void* cupti_of_torch();

}  // namespace torchprof
