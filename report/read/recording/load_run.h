// Reads a run's recordings into profiles.
#pragma once

#include "report/model/source.h"
#include "report/read/recording/run_folder.h"

namespace torchprof {

struct RunSelection {
  std::optional<size_t> attempt;  // counted from 1; by default the latest
  // Called while a rank loads, with the recording of each exited helper that no report will ever show.
  std::function<void(const RecordingInfo&)> on_unused;
};

// Throws std::runtime_error if the run holds nothing that can be read, or has no such attempt.
Source open_run(const RunFolder& run, const RunSelection& selection = {});

}  // namespace torchprof
