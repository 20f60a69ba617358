#include "launcher/containers/snapshot.h"

#include <set>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/reader/recording_copy.h"
#include "launcher/containers/fetch.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

template <typename Value>
void overwrite(const OpenFile& file, size_t offset, Value value) {
  if (pwrite(file.descriptor(), &value, sizeof value, static_cast<off_t>(offset)) != sizeof value)
    throw std::system_error(errno, std::generic_category(), "cannot write the recording's copy");
}

// A chunk that was reused while it was being copied may mix one thread's header with another's records. Such
// a chunk has a different serial in a later copy. Returns whether the process wrote between the two copies.
bool drop_reused_chunks(RecordingInfo& info, const fs::path& later_copy) {
  const OpenFile first(info.path, O_RDWR);
  const OpenFile later(later_copy, O_RDONLY);
  // The engine takes the file's size before it reads the header, so the header may count missing chunks.
  const uint64_t copied_chunks = std::max<uint64_t>(fs::file_size(info.path) / kChunkBytes, 1) - 1;
  const auto count = static_cast<uint32_t>(std::min<uint64_t>(info.header.chunk_count, copied_chunks));
  overwrite(first, offsetof(FileHeader, chunk_count), count);
  info.header.chunk_count = count;
  bool written = false;
  for (size_t index = 1; index <= count; ++index) {
    ChunkHeader before{};
    ChunkHeader after{};
    first.read_at(index * kChunkBytes, &before, sizeof before);
    later.read_at(index * kChunkBytes, &after, sizeof after);
    if (before.serial != after.serial) overwrite(first, index * kChunkBytes, uint64_t{0});
    written |= before.serial != after.serial || before.used != after.used;
  }
  return written;
}

// A copy lacks the file lock that shows a live writer, so the container's /proc is read instead. Returns
// false if that fails.
bool is_alive(const Container& container, const FileHeader& header) {
  if (field_text(header.host) != container.host) return false;
  const ProcessStatus status = parse_process_status(
      run_client(container.engine, container.exec({"cat", "/proc/" + std::to_string(header.pid) + "/stat"}))
          .text);
  return status.state != 0 && status.state != 'Z' && status.birth == header.birth;
}

}  // namespace

void Snapshot::make_consistent(const Container& container, const std::string& folder, const fs::path& scratch,
                               RunFolder& run) const {
  const auto is_sealed = [](const RecordingInfo& info) { return info.header.sealed != Ticks{}; };
  if (!container.running || std::ranges::all_of(run.recordings, is_sealed)) return;
  const std::string failure = fetch_recordings(container, folder, scratch);
  if (!failure.empty()) throw std::runtime_error("cannot copy " + folder + ": " + failure);
  // A sample file never reuses a chunk, but it may have grown while it was being copied.
  for (RecordingInfo& info : run.sample_files) {
    if (!is_sealed(info)) drop_reused_chunks(info, info.path);
  }
  std::set<std::pair<std::string, int>> processes;
  for (size_t i = run.recordings.size(); i-- > 0;) {
    RecordingInfo& info = run.recordings[i];
    const FileHeader& header = info.header;
    // A process that calls exec starts a new recording, so only the latest recording of a pid can be live.
    const bool latest = processes.emplace(field_text(header.host), header.pid).second;
    const fs::path later_copy = scratch / info.path.filename();
    if (is_sealed(info) || !fs::exists(later_copy)) continue;
    info.alive = drop_reused_chunks(info, later_copy) || (latest && is_alive(container, header));
    // Our clock readings apply only to a job on this machine. Otherwise the job's own last reading is kept.
    const Anchor& now = header.clock == ClockKind::kCycleCounter ? cycle_counter_anchor_ : monotonic_anchor_;
    const bool same_clock = field_text(header.boot_id) == boot_id() &&
                            (header.clock == ClockKind::kMonotonic || choose_clock() == header.clock);
    if (info.alive && same_clock && now.ticks > header.first_anchor.ticks) info.last_anchor = now;
    // The header is marked as a live copy, so that a later report does not describe the process as dead.
    if (info.alive) overwrite(OpenFile(info.path, O_WRONLY), 0, header_of_live_copy(info));
  }
}

}  // namespace torchprof
