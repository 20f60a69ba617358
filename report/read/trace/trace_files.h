// Finds the trace files in a folder. A report's own output is found only if the folder is that report.
#pragma once

#include <filesystem>
#include <vector>

namespace torchprof {

// Returns the files in `folder` that may be traces, sorted. If none of them looks like a trace, returns the
// traces in its subfolders instead. Throws std::runtime_error if there is nothing to return.
std::vector<std::filesystem::path> traces_in(const std::filesystem::path& folder);

}  // namespace torchprof
