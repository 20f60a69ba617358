#include "collector/config/earlier_run.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/config/run_name.h"
#include "collector/config/spool.h"
#include "collector/recording/recording_files.h"

namespace torchprof {
namespace {

bool has_spool_on_another_host(const Run& run) {
  const std::string own(base_name(spool_link(run.folder)));
  return std::ranges::any_of(names_in_folder(recording_folder(run.folder)), [&](const std::string& name) {
    return name.ends_with(kSpoolSuffix) && name != own;
  });
}

bool ended_before(const PeekedRecording& recording, Nanos unix_time) {
  const FileHeader& header = recording.header;
  const bool is_here = field_text(header.host) == host_name() && field_text(header.boot_id) == boot_id();
  // A shell script between two commands has no recording process, so check whether the top process is alive.
  const bool top_is_alive = is_here && header.top_birth != 0 && is_running(header.top, header.top_birth);
  return !recording.alive && !top_is_alive &&
         header.later_anchors[header.latest_anchor % 2].unix_time < unix_time;
}

// Returns the file name of the earlier run's oldest recording, or empty if the folder holds no earlier run.
std::string start_of_earlier_run(const Run& run) {
  if (!run.may_reuse_name) return {};
  const uint64_t job = scheduler_job();
  std::string oldest;
  for (const std::string& folder : {recording_folder(run.folder), read_small_file(spool_link(run.folder))}) {
    for (const std::string& name : recorded_file_names(folder)) {
      if (creation_time(name) >= run.started) return {};
      const std::optional<PeekedRecording> recording = peek_recording(path_in(folder, name));
      if (!recording) continue;
      if (!ended_before(*recording, run.started)) return {};
      if (job != 0 && recording->header.scheduler_job == job) return {};
      if (oldest.empty() || creation_time(name) < creation_time(oldest)) oldest = name;
    }
  }
  return has_spool_on_another_host(run) ? "" : oldest;
}

// A spool is named after its run's folder, so it must be renamed too, or the new run would reuse it.
void move_spool(const std::string& earlier_folder) {
  const std::string link = spool_link(earlier_folder);
  const std::string spool = read_small_file(link);
  if (spool.empty()) return;
  const std::string moved = spool_in(folder_of(spool), earlier_folder);
  if (rename(spool.c_str(), moved.c_str()) == 0) {
    write_small_file(link, moved);
  } else if (errno == ENOENT) {
    unlink(link.c_str());
  }
}

bool is_latest(const std::string& run_folder) {
  std::array<char, NAME_MAX + 1> target{};
  const std::string latest = path_in(folder_of(run_folder), "latest");
  return readlink(latest.c_str(), target.data(), target.size()) > 0 &&
         field_text(target) == base_name(run_folder);
}

}  // namespace

bool holds_earlier_run(const Run& run) { return !start_of_earlier_run(run).empty(); }

void set_earlier_run_aside(const Run& run) {
  if (!run.may_reuse_name) return;
  // The lock stops this host's other processes from using the spool until it has been renamed.
  const int lock = open(std::string(folder_of(run.folder)).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock < 0) return;
  for (int waited = 0; waited < 1000 && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++waited)
    usleep(2000);
  if (const std::string oldest = start_of_earlier_run(run); !oldest.empty()) {
    // All hosts compute the same name, so a late host's rename fails instead of moving the new run.
    const std::string moved = run.folder + "." + date_for_name(creation_time(oldest)) + "-" +
                              hexadecimal(hash_text(oldest)).substr(0, 4);
    if (rename(run.folder.c_str(), moved.c_str()) == 0) {
      move_spool(moved);
      if (is_latest(run.folder)) mark_latest(moved);
    }
  }
  // Closing would not release the lock if another thread has forked meanwhile.
  flock(lock, LOCK_UN);
  close(lock);
}

}  // namespace torchprof
