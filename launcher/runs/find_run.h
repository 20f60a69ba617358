// Resolves a command's PATH argument to a run's folder.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace torchprof {

// `path` is a run's folder, a folder that holds runs, or empty for the latest run. Throws if there is no run.
std::filesystem::path find_run(const std::string& path);

// Returns `path` if it is a run's folder, or else the latest run inside `path`, if any.
std::optional<std::filesystem::path> run_at(const std::filesystem::path& path);

// Whether a PATH argument refers to a run, rather than to traces.
inline bool means_run(const std::string& path) { return path.empty() || run_at(path).has_value(); }

}  // namespace torchprof
