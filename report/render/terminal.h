// The few closing lines on standard error.
#pragma once

#include <filesystem>

#include "report/results/summary.h"

namespace torchprof {

std::string closing_lines(const Summary& summary, const std::filesystem::path& folder);

}  // namespace torchprof
