// The library and the renderer that were installed with this torchprof-run.
#pragma once

#include <string>

namespace torchprof {

struct Installation {
  std::string library;  // a path that LD_PRELOAD can hold
  std::string renderer;
  std::string problem;  // if set, nothing can be profiled
};

Installation find_installation();
// What LD_PRELOAD should be. Others keep their place in front, where sanitizers and allocators need to be;
// another copy of ours goes.
std::string with_library(std::string_view preload, const std::string& library);
// 0 if this folder exists and is writable, or could be made; else an errno.
int can_create(const std::string& folder);

}  // namespace torchprof
