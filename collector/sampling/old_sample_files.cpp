#include "collector/sampling/old_sample_files.h"

#include <unistd.h>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/recording/recording_files.h"
#include "collector/recording/sample_records.h"

namespace torchprof {

bool remove_old_sample_files(const std::string& folder, const DiskBudget& budget) {
  constexpr size_t kKeptAtEachEnd = 32;
  const std::vector<std::string> names = recording_names(folder, host_name(), kSampleSuffix);
  if (names.size() <= 2 * kKeptAtEachEnd) return false;
  std::vector<std::string> dead;
  for (const std::string& name : names) {
    const std::string path = path_in(folder, name);
    const std::optional<PeekedRecording> file = peek_recording(path);
    // A process that had steps is a job of its own, and not a worker.
    if (file && !file->alive && file->header.ancestors.front() == getppid() && file->header.steps_begun == 0)
      dead.push_back(path);
  }
  for (size_t i = kKeptAtEachEnd; i + kKeptAtEachEnd < dead.size(); ++i) budget.remove(dead[i]);
  return dead.size() > 2 * kKeptAtEachEnd;
}

}  // namespace torchprof
