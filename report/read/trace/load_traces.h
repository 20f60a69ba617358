// Reads torch.profiler's traces, and torchprof's own, into profiles. The files are only ever read.
#pragma once

#include <filesystem>

#include "report/model/source.h"

namespace torchprof {

struct TracePath {
  std::filesystem::path path;
  bool named = false;  // by the user. One that was only found in a folder is passed over if it is no trace
};

// `paths` are files, or folders of them. Throws std::runtime_error if one is neither, or a folder has none.
std::vector<TracePath> list_traces(const std::vector<std::string>& paths);

// `step_marker` is the value of TORCHPROF_STEP. Throws std::runtime_error, naming the file and the cause, if
// one cannot be read.
Source open_traces(const std::vector<TracePath>& files, const std::string& step_marker = "");

}  // namespace torchprof
