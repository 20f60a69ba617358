// Writes a run's three outputs: the traces, summary.json and report.html. Rendering can be repeated, and
// replaces each file atomically. Failing to write a trace adds a notice; any other failure throws.
#pragma once

#include <filesystem>

#include "report/model/source.h"
#include "report/results/summary.h"

namespace torchprof {

Summary render(const Source& source, const Settings& settings, const std::filesystem::path& folder);

}  // namespace torchprof
