// NVIDIA's symbols are versioned, so two major versions of one library can share a process. A function that
// torchprof interposes must pass each call on to the copy that the dynamic linker would have chosen.
// `provider` is the start of the library's file name, such as "libcupti".
#pragma once

#include <string_view>

namespace torchprof {

// Searches in the dynamic linker's order: the global libraries after ours, then the client's dependencies.
void* definition_for_library(void* client, const char* name, std::string_view provider);
// Returns the function that the code at `caller` would have called if torchprof did not interpose `name`.
void* definition_for_caller(const void* caller, const char* name, std::string_view provider);

}  // namespace torchprof
