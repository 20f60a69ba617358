// Call sites by the user's line: the innermost frame that is neither PyTorch's nor the standard library's.
#pragma once

#include "report/analyse/code/call_sites.h"

namespace torchprof {

// Fills `lines` and `unlisted_lines`.
void total_lines(const Profile& profile, const std::vector<CallSite>& sites, size_t max_rows,
                 CodeFigures& figures);

}  // namespace torchprof
