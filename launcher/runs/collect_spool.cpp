#include "launcher/runs/collect_spool.h"

#include <fmt/format.h>
#include <sys/file.h>

#include "collector/base/host.h"
#include "collector/config/spool.h"
#include "collector/reader/recording_copy.h"
#include "collector/recording/disk_budget.h"
#include "collector/recording/recording_files.h"
#include "collector/schedule/control.h"
#include "launcher/cli/messages.h"
#include "report/io/atomic_file.h"
#include "report/read/recording/run_folder.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

// The link is removed before the spool. A process that starts recording meanwhile either makes rmdir fail, in
// which case the link is restored, or creates both the spool and the link again.
void remove_if_empty(const fs::path& run, const fs::path& spool) {
  if (!recorded_file_names(spool, host_name()).empty()) return;
  unlink(spool_link(run).c_str());
  unlink(control_path(spool).c_str());
  if (rmdir(spool.c_str()) != 0 && !recorded_file_names(spool, host_name()).empty())
    write_small_file(spool_link(run), spool);
}

void collect(const RecordingInfo& info, const fs::path& destination, uint64_t& bytes_left) {
  // A helper process that has recorded no window adds nothing to the report.
  if (info.header.helper_of != 0 && info.header.window_begin == Ticks{}) {
    if (!info.running()) remove_recording(info.path);
    return;
  }
  std::error_code gone;
  const uint64_t bytes = fs::file_size(info.path, gone);
  if (gone) return;
  if (bytes > bytes_left) {
    throw std::system_error(
        ENOSPC, std::generic_category(),
        info.path.string() + " needs over a quarter of the free space in " + destination.string());
  }
  bytes_left -= bytes;
  const AtomicFile copy(destination / info.path.filename());
  copy_recording(info, copy.file());
  copy.commit();
  if (!info.running()) fs::remove(info.path);
}

}  // namespace

void collect_spool(const fs::path& run) {
  const fs::path destination = recording_folder(run);
  const fs::path spool = read_small_file(spool_link(run));
  if (spool.empty() || access(spool.c_str(), R_OK | W_OK) != 0) return;
  // Without this lock, a slow copy of a running process could replace the copy that was made when it ended.
  const OpenFile lock(spool, O_RDONLY | O_DIRECTORY);
  flock(lock.descriptor(), LOCK_EX);
  uint64_t bytes_left = share_of_disk(destination, 0);
  std::exception_ptr failure;
  for (const RecordingInfo& info : list_run(run, Listing::kThisHost).all_files()) {
    try {
      if (info.path.parent_path() == spool) collect(info, destination, bytes_left);
    } catch (const std::system_error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  remove_if_empty(run, spool);
  if (failure) std::rethrow_exception(failure);
}

void try_to_collect_spool(const fs::path& run, bool quietly) {
  try {
    collect_spool(run);
  } catch (const std::system_error& error) {
    if (quietly) return;
    complain(
        fmt::format("a recording stays in this host's spool, until `torchprof report` here can copy it: {}",
                    error.what()));
  }
}

}  // namespace torchprof
