// Makes recordings that were copied from a running container as consistent as a direct read of a live file.
// Copying takes time, so a copy represents the instant before copying began, and chunks that were reused
// during the copy are dropped.
#pragma once

#include "launcher/containers/engine.h"
#include "report/read/recording/run_folder.h"

namespace torchprof {

// Construct this just before copying: the constructor reads the clocks.
class Snapshot {
 public:
  // `run` lists the copies of the container's `folder`. Fetches `folder` again into the empty folder
  // `scratch`, drops the reused chunks, and marks the recordings whose processes are alive.
  void make_consistent(const Container& container, const std::string& folder,
                       const std::filesystem::path& scratch, RunFolder& run) const;

 private:
  Anchor cycle_counter_anchor_ = take_anchor(choose_clock());
  Anchor monotonic_anchor_ = take_anchor(ClockKind::kMonotonic);
};

}  // namespace torchprof
