#include "launcher/containers/adopt.h"

#include <sys/stat.h>

#include "collector/config/run.h"
#include "collector/config/spool.h"
#include "collector/recording/recording_files.h"
#include "launcher/cli/messages.h"
#include "launcher/containers/fetch.h"
#include "report/io/atomic_file.h"
#include "report/read/recording/run_folder.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

// Only root can change a file's owner, but the owner of the folder can replace the file with a copy.
void take_ownership(const fs::path& file) {
  struct stat status {};
  if (lstat(file.c_str(), &status) != 0 || status.st_uid == geteuid()) return;
  if (lchown(file.c_str(), geteuid(), getegid()) == 0) return;
  try {
    copy_atomically(OpenFile(file, O_RDONLY | O_NOFOLLOW), file);
  } catch (const std::system_error& error) {
    complain(file.string() + " still belongs to the container's user: " + error.code().message());
  }
}

// Fetches the recordings that we cannot read through the mount: those in a spool inside the container, and
// those that the container's umask made unreadable.
void fetch_through_engine(const fs::path& run, const Container& container, const std::string& run_inside) {
  const StagingFolder staging(run);
  const fs::path copies = staging.new_folder("recording");
  const std::string failure = fetch_recordings(container, recording_folder(run_inside), copies);
  if (!failure.empty()) complain("cannot copy the recordings from " + container.name + ": " + failure);
  for (const std::string& name : names_in_folder(copies)) {
    if (name.starts_with(container.host + "_"))
      fs::rename(copies / name, fs::path(recording_folder(run)) / name);
  }
}

}  // namespace

void adopt_recordings(const fs::path& run, const std::optional<Container>& container,
                      const std::string& run_inside) {
  const fs::path recordings = recording_folder(run);
  std::error_code ignored;
  bool needs_fetch = false;
  for (const std::string& name : names_in_folder(recordings)) {
    // Only regular files are kept: a symbolic link made in the container could point to any file on the host.
    if (!fs::is_regular_file(fs::symlink_status(recordings / name))) {
      fs::remove_all(recordings / name, ignored);
    } else {
      needs_fetch |= name.ends_with(kSpoolSuffix) ||
                     (is_recorded_file(name) && access((recordings / name).c_str(), R_OK) != 0);
    }
  }
  if (container && needs_fetch) status_of([&] { fetch_through_engine(run, *container, run_inside); });
  // A spool's link file holds a path inside the container, which must not be followed on the host.
  fs::remove(spool_link(run), ignored);
  if (container) fs::remove(recordings / (container->host + std::string(kSpoolSuffix)), ignored);

  const RunFolder listed = list_run(run);
  for (const RecordingInfo& info : listed.all_files()) {
    if (!info.alive) take_ownership(info.path);
  }
  if (std::ranges::any_of(listed.recordings, &RecordingInfo::alive)) return;
  for (const std::string& name : names_in_folder(recordings)) {
    if (!is_recorded_file(name) && !name.ends_with(kSpoolSuffix)) fs::remove(recordings / name, ignored);
  }
}

}  // namespace torchprof
