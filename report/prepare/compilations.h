// Separates time spent in torch.compile from time spent running the model.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// Parses the function and the id from the name of torchprof's compilation range, such as "torch.compile:
// forward (model.py:41) as 0/1". PyTorch's own ranges contain neither.
void read_compilation_name(std::string_view range_name, Compilation& compilation);

// Removes the compiler's operators from the nested tracks, since they run on fake tensors or autotune
// kernels. Adds missing entries to process.compilations, from ranges or else from those operators.
void separate_compilations(Process& process, Profile& profile);

}  // namespace torchprof
