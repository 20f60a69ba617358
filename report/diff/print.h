// Formats a comparison as text for a terminal, or as an HTML page that needs no scripts and no network.
#pragma once

#include "report/diff/comparison.h"

namespace torchprof {

std::string comparison_text(const Comparison& comparison);
std::string comparison_page(const Comparison& comparison);

}  // namespace torchprof
