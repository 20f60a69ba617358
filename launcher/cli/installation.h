// Finds the files that were installed with this program. CMake, pip and the tarball all use the same layout,
// under one prefix that can be moved.
#pragma once

#include <filesystem>
#include <string>

namespace torchprof {

struct Installation {
  std::string library;   // libtorchprof.so, by a path that LD_PRELOAD can hold
  std::string renderer;  // the torchprof executable
  std::string problem;   // why nothing can be profiled; empty if the installation is usable
};

// Returns the parent of the folder that holds this executable, with symbolic links resolved.
std::filesystem::path installation_prefix();
inline std::string library_in(const std::filesystem::path& prefix) { return prefix / "lib/libtorchprof.so"; }
inline std::string launcher_in(const std::filesystem::path& prefix) { return prefix / "bin/torchprof-run"; }
// LD_PRELOAD has no way to quote its separators.
inline bool can_preload(std::string_view path) { return path.find_first_of(" :") == std::string_view::npos; }

Installation find_installation();
// Returns the LD_PRELOAD value `preload` with `library` appended and any other libtorchprof.so removed. Other
// libraries stay in front, where sanitizers and allocators need to be.
std::string with_library(std::string_view preload, const std::string& library);
// Returns 0 if the folder is writable or could be created, and otherwise an errno.
int folder_write_error(const std::string& folder);

}  // namespace torchprof
