#include "launcher/runs/collect_spool.h"

#include <sys/file.h>

#include "collector/control.h"
#include "collector/disk_budget.h"
#include "collector/host.h"
#include "collector/recording_copy.h"
#include "collector/recording_files.h"
#include "collector/spool.h"
#include "report/draft_file.h"
#include "report/read/run_folder.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

// The link goes first. A process that records here meanwhile either keeps the spool from being removed, or
// makes the spool and the link again.
void remove_if_empty(const fs::path& run, const fs::path& spool) {
  if (!recording_names(spool).empty()) return;
  unlink(spool_link(run).c_str());
  unlink(control_path(spool).c_str());
  if (rmdir(spool.c_str()) != 0 && !recording_names(spool, host_name()).empty())
    write_small_file(spool_link(run), spool);
}

}  // namespace

void collect_spool(const fs::path& run, Copying copying) {
  const fs::path home = recording_folder(run);
  const fs::path spool = read_small_file(spool_link(run));
  if (spool.empty() || access(spool.c_str(), R_OK | W_OK) != 0) return;
  // Without this, a slow copy of a running process could replace the copy that was made when it ended.
  const OpenFile lock(spool, O_RDONLY | O_DIRECTORY);
  flock(lock.descriptor(), LOCK_EX);
  uint64_t room = copying == Copying::kEverything ? UINT64_MAX : share_of_disk(home, 0);
  for (const RecordingInfo& info : list_run(run).recordings) {
    if (info.path.parent_path() != spool) continue;
    // A helper that has seen no window has nothing to show.
    if (info.header.helper_of == 0 || info.header.window_begin != Ticks{}) {
      std::error_code gone;
      const uint64_t bytes = fs::file_size(info.path, gone);
      if (gone || bytes > room) continue;
      room -= bytes;
      const DraftFile copy(home / info.path.filename());
      copy_recording(info, copy.file());
      copy.publish();
      if (!info.running()) fs::remove(info.path);
    } else if (!info.running()) {
      remove_recording(info.path);
    }
  }
  remove_if_empty(run, spool);
}

}  // namespace torchprof
