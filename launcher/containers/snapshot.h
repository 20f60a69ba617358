// Makes copies of a running job's recordings as consistent as the reader's own picture of a live file. A copy
// takes time, so it stands for the instant before it began, and chunks that changed hands during it are left
// out.
#pragma once

#include "launcher/containers/engine.h"
#include "report/read/recording/run_folder.h"

namespace torchprof {

// To be made just before the copy.
class Snapshot {
 public:
  // `run` has the copies of the container's `folder`. Marks those whose processes are alive. `scratch` is an
  // empty folder.
  void settle(const Container& container, const std::string& folder, const std::filesystem::path& scratch,
              RunFolder& run) const;

 private:
  Anchor by_counter_ = take_anchor(choose_clock());
  Anchor by_system_ = take_anchor(ClockKind::kMonotonic);
};

}  // namespace torchprof
