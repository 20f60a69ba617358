// Sets compiling apart from running.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// Takes the compiler's operators out of the nested tracks, since they run on fake tensors or only try kernels
// out. Compilations that the process does not list yet are added: from ranges, else from those operators.
void separate_compilations(Process& process, Profile& profile);

}  // namespace torchprof
