// A job in a container names files that are not this host's, even where the paths are the same. Its run keeps
// copies of them, checked when they were made. Where that folder exists, nothing else may be read in their
// place.
#pragma once

#include <filesystem>

#include "collector/base/host.h"
#include "collector/base/text.h"

namespace torchprof {

inline std::filesystem::path copies_folder(const std::filesystem::path& run) {
  return run / "container-files";
}

// Empty if the job's files are this host's.
inline std::filesystem::path copies_of_run(const std::filesystem::path& run) {
  std::error_code ignored;
  return std::filesystem::is_directory(copies_folder(run), ignored) ? copies_folder(run) : "";
}

// Whatever `file` holds, this is directly inside `copies`.
inline std::filesystem::path copy_of(const std::filesystem::path& copies, std::string_view file) {
  return copies /
         (hexadecimal(hash_text(file)) + "-" + file_name_part(std::string(base_name(file).substr(0, 100))));
}

}  // namespace torchprof
