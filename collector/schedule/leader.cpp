#include "collector/schedule/leader.h"

#include <sys/mman.h>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/recording/recording_files.h"
#include "collector/schedule/control.h"

namespace torchprof {
namespace {

// Bounds a new helper's start-up time. Only the newest recordings, and under the flight recorder the oldest,
// are likely to be deletable, so only this many are checked at each end of the list.
constexpr ptrdiff_t kMaxCheckedAtEachEnd = 256;

bool has_expired(const TickInterval& life, const Retention& retention) {
  const auto overlaps = [&](const TickInterval& pinned) {
    return life.begin <= load_acquire(pinned.end) && life.end >= load_acquire(pinned.begin);
  };
  return life.end < load_acquire(retention.expired_before) && !overlaps(retention.manual_window) &&
         std::ranges::none_of(retention.slowest_steps, overlaps);
}

bool is_obsolete(const std::string& path, const FileHeader& leader) {
  const std::optional<PeekedRecording> other = peek_recording(path);
  if (!other || other->alive || other->header.helper_of == 0) return false;
  const FileHeader& header = other->header;
  if (header.window_begin == Ticks{}) return true;
  if (header.helper_of != leader.pid) return false;
  if (header.seen_dead != Ticks{}) return has_expired({header.created, header.seen_dead}, leader.retention);
  // A worker ends by _exit, so its header has no end time. Store an upper bound for a later call to use.
  const Ticks now = read_ticks(header.clock);
  write_header_field(path, offsetof(FileHeader, seen_dead), &now, sizeof now);
  return false;
}

}  // namespace

const FileHeader* find_leader(const std::string& recording_folder) {
  const std::string host = host_name();
  const std::vector<std::string> names = recording_names(recording_folder, host);
  if (names.empty()) return nullptr;
  for (const pid_t ancestor : ancestors(std::tuple_size_v<decltype(FileHeader::ancestors)>)) {
    // A process that has called exec has several recordings, and the newest is the live one.
    const std::string prefix = host + "_" + std::to_string(ancestor) + ".";
    const auto name = std::find_if(names.rbegin(), names.rend(), [&](const std::string& candidate) {
      return candidate.starts_with(prefix);
    });
    if (name == names.rend()) continue;
    const auto* header = static_cast<const FileHeader*>(
        map_start(path_in(recording_folder, *name), sizeof(FileHeader), PROT_READ));
    const bool live = header != nullptr && load_acquire(header->magic) == kMagic &&
                      header->birth == process_status(ancestor).birth;
    if (live && load_acquire(header->following) == 0) return header;
  }
  return nullptr;
}

void remove_obsolete_helpers(const std::string& recording_folder, const FileHeader& leader,
                             const DiskBudget& budget) {
  std::vector<std::string> names = recording_names(recording_folder, host_name());
  if (std::ssize(names) > 2 * kMaxCheckedAtEachEnd)
    names.erase(names.begin() + kMaxCheckedAtEachEnd, names.end() - kMaxCheckedAtEachEnd);
  for (const std::string& name : names) {
    const std::string path = path_in(recording_folder, name);
    if (is_obsolete(path, leader)) budget.remove(path);
  }
}

}  // namespace torchprof
