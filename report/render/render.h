// Writes a run's three outputs: the traces, summary.json and report.html. Rendering can be repeated, and
// replaces each file atomically. Failing to write a trace adds a notice; any other failure throws.
#pragma once

#include <filesystem>

#include "report/render/reduce.h"

namespace torchprof {

// The merged trace of a wider job has only the ranks that the page shows in detail.
constexpr size_t kMaxRanksInMergedTrace = 64;

Summary render(const Source& source, const Settings& settings, const std::filesystem::path& folder,
               const ReduceOptions& options = {});

}  // namespace torchprof
