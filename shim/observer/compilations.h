// Wraps each torch.compile compilation in a range, and records all compilations of the run. PyTorch emits
// such ranges only under its own profiler, so we hook the Python functions that compile.
#pragma once

namespace torchprof {

// While this is set, operators are not recorded, because they are the compiler's work and not the model's.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local bool this_thread_is_compiling;

// Hooks the compiler if it has been imported. Returns false while it is being imported. Needs the GIL.
bool hook_compiler();

}  // namespace torchprof
