// Bounds how deep and how wide a thread's spans lie, since analyses climb from a span to the outermost one,
// and each lane is a track. Ranges that a program never closes get this deep, so the operators inside them
// stay.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// For tracks that nest_spans has arranged. Adds a notice of what it leaves out.
void limit_spans(Process& process, std::vector<std::string>& notices);

}  // namespace torchprof
