// Puts a range around each of torch.compile's compilations, and lists them for the whole run. PyTorch emits
// none outside its own profiler, so the calls of the functions that compile are hooked.
#pragma once

namespace torchprof {

// The operators that the compiler runs are no work of the model's, and are not recorded.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local bool this_thread_is_compiling;

// Cheap, unless the program has imported something since the last call. Then it takes the GIL.
void look_for_compiler();

}  // namespace torchprof
