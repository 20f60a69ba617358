// Call sites by their stacks, of which only the user's frames and the calls of modules are kept. The children
// of every row that has any add up to it.
#pragma once

#include "report/analyse/code/call_sites.h"

namespace torchprof {

std::vector<FlameRow> build_flame_graph(const Profile& profile, const std::vector<CallSite>& sites);

}  // namespace torchprof
