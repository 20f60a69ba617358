// Reads torch.profiler's traces, and torchprof's own, into profiles. The files are never modified.
#pragma once

#include <filesystem>

#include "report/model/source.h"

namespace torchprof {

struct TracePath {
  std::filesystem::path path;
  bool named = false;  // the user named this file. Files found in a folder are skipped if not traces
};

// `paths` are files, or folders of them. Throws std::runtime_error if one is neither, or a folder has none.
std::vector<TracePath> list_traces(const std::vector<std::string>& paths);

struct SurveyFolder {
  std::filesystem::path path;  // where the first passes over the files may have been saved; empty for nowhere
  bool saves = false;
};

// `step_marker` is the value of TORCHPROF_STEP. Throws std::runtime_error naming any unreadable file.
Source open_traces(const std::vector<TracePath>& files, const std::string& step_marker = "",
                   const SurveyFolder& surveys = {});

}  // namespace torchprof
