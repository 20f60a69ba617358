// A comparison for a terminal, or as a page that needs no script and no network.
#pragma once

#include "report/diff/comparison.h"

namespace torchprof {

std::string comparison_text(const Comparison& comparison);
std::string comparison_page(const Comparison& comparison);

}  // namespace torchprof
