// Links each backward operator to the forward operator that created its autograd node.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// The process's spans must already be nested.
void link_backward_spans(Process& process);

}  // namespace torchprof
