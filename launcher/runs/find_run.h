// Which run a command means.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace torchprof {

// `path` is a run's folder, the folder that holds runs, or empty for the latest run. Throws if it is no run.
std::filesystem::path find_run(const std::string& path);

// The run that `path` is or holds, if any.
std::optional<std::filesystem::path> run_at(const std::filesystem::path& path);

// Whether a command's argument is for find_run().
inline bool means_run(const std::string& path) { return path.empty() || run_at(path).has_value(); }

}  // namespace torchprof
