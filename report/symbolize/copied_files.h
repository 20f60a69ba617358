// The paths in a container's recording refer to the container's files, even if the host has the same paths.
// So the run keeps copies of those files, which were checked for changes when they were copied. If a run has
// a folder of copies, the host's files must never be read instead.
#pragma once

#include <filesystem>

#include "collector/base/host.h"
#include "collector/base/text.h"

namespace torchprof {

inline std::filesystem::path copies_folder(const std::filesystem::path& run) {
  return run / "container-files";
}

// Returns the run's folder of copies, or an empty path if the host's own files are to be read.
inline std::filesystem::path copies_of_run(const std::filesystem::path& run) {
  std::error_code ignored;
  return std::filesystem::is_directory(copies_folder(run), ignored) ? copies_folder(run) : "";
}

// Returns the path of the copy of `file`. The path is directly inside `copies`, whatever `file` contains.
inline std::filesystem::path copy_of(const std::filesystem::path& copies, std::string_view file) {
  return copies /
         (hexadecimal(hash_text(file)) + "-" + file_name_part(std::string(base_name(file).substr(0, 100))));
}

}  // namespace torchprof
