#include "launcher/containers/adopt.h"

#include <sys/stat.h>

#include "collector/config/run.h"
#include "collector/config/spool.h"
#include "launcher/cli/messages.h"
#include "launcher/containers/fetch.h"
#include "report/io/atomic_file.h"
#include "report/read/recording/run_folder.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

// Only root can give a file away, but the owner of its folder can replace it.
void make_own(const fs::path& file) {
  struct stat status {};
  if (lstat(file.c_str(), &status) != 0 || status.st_uid == geteuid()) return;
  if (lchown(file.c_str(), geteuid(), getegid()) == 0) return;
  try {
    copy_atomically(OpenFile(file, O_RDONLY | O_NOFOLLOW), file);
  } catch (const std::system_error& error) {
    complain(file.string() + " still belongs to the container's user: " + error.code().message());
  }
}

// For those in a spool, and those that the container's umask hides from us.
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
  const fs::path home = recording_folder(run);
  std::error_code ignored;
  bool out_of_reach = false;
  for (const std::string& name : names_in_folder(home)) {
    // Here, a link would lead to a file of the host's.
    if (!fs::is_regular_file(fs::symlink_status(home / name))) {
      fs::remove_all(home / name, ignored);
    } else {
      out_of_reach |= name.ends_with(kSpoolSuffix) ||
                      (name.ends_with(kRecordingSuffix) && access((home / name).c_str(), R_OK) != 0);
    }
  }
  if (container && out_of_reach) status_of([&] { fetch_through_engine(run, *container, run_inside); });
  // A spool's link holds a path inside the container, which here would lead to a folder of the host's.
  fs::remove(spool_link(run), ignored);
  if (container) fs::remove(home / (container->host + std::string(kSpoolSuffix)), ignored);

  const RunFolder listed = list_run(run);
  for (const RecordingInfo& info : listed.recordings) {
    if (!info.alive) make_own(info.path);
  }
  if (std::ranges::any_of(listed.recordings, &RecordingInfo::alive)) return;
  for (const std::string& name : names_in_folder(home)) {
    if (!name.ends_with(kRecordingSuffix) && !name.ends_with(kSpoolSuffix)) fs::remove(home / name, ignored);
  }
}

}  // namespace torchprof
