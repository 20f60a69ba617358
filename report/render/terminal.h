// Formats the short summary that is printed on standard error after a report is written.
#pragma once

#include <filesystem>

#include "report/results/summary.h"

namespace torchprof {

std::string closing_lines(const Summary& summary, const std::filesystem::path& folder);

}  // namespace torchprof
