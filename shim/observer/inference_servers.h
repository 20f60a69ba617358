// Puts a range around each batch of vLLM and of SGLang. Both have such ranges of their own, but only under
// their own profilers. Ours have the same names, so collector/recording/server_steps.h serves for both.
#pragma once

namespace torchprof {

// Needs the GIL. Returns false if a server's module is still being imported.
bool hook_inference_servers();

}  // namespace torchprof
