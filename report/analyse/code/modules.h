// Adds up call sites by the nn.Module that ran them.
#pragma once

#include "report/analyse/code/call_sites.h"

namespace torchprof {

std::vector<ModuleRow> total_modules(const Stacks& stacks, const std::vector<CallSite>& sites,
                                     size_t max_rows);

}  // namespace torchprof
