// Opens the runs or traces that a command's PATH arguments name, without changing them.
#pragma once

#include "report/model/source.h"

namespace torchprof {

bool are_traces(const std::vector<std::string>& paths);

// `paths` are a run, the runs of one job's nodes, or torch.profiler's traces. No path means the latest run.
Source open_input(const std::vector<std::string>& paths, std::optional<size_t> attempt = {});

// The value of TORCHPROF_STEP, which says what marks a step in an imported trace. Empty means automatic.
std::string step_marker_from_environment();

}  // namespace torchprof
