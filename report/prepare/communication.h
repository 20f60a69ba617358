// Decides which kernels exchange data with other ranks. Every analysis reads the answer from
// DeviceEvent::communicates, so the analyses cannot disagree.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// A kernel's name decides if it can. Otherwise a kernel communicates if a collective's operator launched it
// directly, and launched no kernel that is known to communicate. Call after nest_spans().
void mark_communication(const Names& names, Process& process);

}  // namespace torchprof
