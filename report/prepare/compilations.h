// Sets compiling apart from running.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// Fills in the function and the id from the name of the range that the library puts around a compilation,
// such as "torch.compile: forward (model.py:41) as 0/1". PyTorch's own ranges name neither.
void read_compilation_name(std::string_view range_name, Compilation& compilation);

// Takes the compiler's operators out of the nested tracks, since they run on fake tensors or only try kernels
// out. Compilations that the process does not list yet are added: from ranges, else from those operators.
void separate_compilations(Process& process, Profile& profile);

}  // namespace torchprof
