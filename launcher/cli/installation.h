// The files that were installed with this program. cmake, pip and the tarball all lay them out alike, under
// one prefix that can be moved.
#pragma once

#include <filesystem>
#include <string>

namespace torchprof {

struct Installation {
  std::string library;  // a path that LD_PRELOAD can hold
  std::string renderer;
  std::string problem;  // if set, nothing can be profiled
};

// The folder above the one that this program is really in.
std::filesystem::path installation_prefix();
inline std::string library_in(const std::filesystem::path& prefix) { return prefix / "lib/libtorchprof.so"; }
inline std::string launcher_in(const std::filesystem::path& prefix) { return prefix / "bin/torchprof-run"; }
// LD_PRELOAD has no way to quote its separators.
inline bool can_preload(std::string_view path) { return path.find_first_of(" :") == std::string_view::npos; }

Installation find_installation();
// What LD_PRELOAD should be. Others keep their place in front, where sanitizers and allocators need to be;
// another copy of ours goes.
std::string with_library(std::string_view preload, const std::string& library);
// 0 if this folder exists and is writable, or could be made; else an errno.
int can_create(const std::string& folder);

}  // namespace torchprof
