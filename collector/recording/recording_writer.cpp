#include "collector/recording/recording_writer.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/host.h"

namespace torchprof {

int create_recording_file(ChunkPool& pool, const std::string& folder, std::string_view suffix,
                          const DiskQuota& quota, ClockKind clock, const Anchor& origin) {
  const std::string host = host_name();
  const std::string name = host + "_" + std::to_string(getpid()) + "." +
                           std::to_string(system_time(CLOCK_REALTIME).count()) + std::string(suffix);
  if (const int error = pool.create(folder + "/" + name, quota)) return error;
  FileHeader& file = pool.header();
  file.version = kFormatVersion;
  file.clock = clock;
  set_field(file.host, host);
  set_field(file.boot_id, boot_id());
  file.pid = getpid();
  file.birth = process_status(file.pid).birth;
  std::ranges::copy(ancestors(file.ancestors.size()), file.ancestors.begin());
  file.created = read_ticks(clock);
  file.first_anchor = origin;
  pool.refresh_anchor();
  store_release(file.magic, kMagic);
  return 0;
}

void seal_recording_file(ChunkPool& pool, int exit_status) {
  FileHeader& header = pool.header();
  header.exit_status_plus_one = (static_cast<uint32_t>(exit_status) & 0xff) + 1;
  pool.refresh_anchor();
  store_release(header.sealed, read_ticks(header.clock));
}

int RecordingWriter::create(const std::string& folder, const DiskQuota& quota, ClockKind clock,
                            const Anchor& origin) {
  return create_recording_file(pool_, folder, kRecordingSuffix, quota, clock, origin);
}

ThreadBuffer* RecordingWriter::enter_thread(uint32_t autograd_thread) {
  const std::lock_guard lock(mutex_);
  ThreadRecord record{head_of<ThreadRecord>(Tag::kThread, ++thread_count_),
                      static_cast<int32_t>(syscall(SYS_gettid)),
                      autograd_thread,
                      pthread_self(),
                      {}};
  prctl(PR_GET_NAME, record.name.data());
  if (journal_.append(record) == nullptr) return nullptr;
  if (idle_buffers_.empty()) {
    buffers_.push_back(std::make_unique<ThreadBuffer>(*this, buffers_.size() + 1));
    idle_buffers_.push_back(buffers_.back().get());
  }
  ThreadBuffer* buffer = idle_buffers_.back();
  idle_buffers_.pop_back();
  buffer->adopt(ThreadId{thread_count_});
  return buffer;
}

void RecordingWriter::leave_thread(ThreadBuffer& buffer) {
  const std::lock_guard lock(mutex_);
  idle_buffers_.push_back(&buffer);
}

std::span<SpanStart> RecordingWriter::take_slots() {
  constexpr size_t kSlots = 44;  // a block is whole cache lines, and divides a chunk's payload exactly
  constexpr uint32_t kBytes = kSlots * sizeof(SpanStart);
  static_assert(kChunkPayload % kBytes == 0 && kBytes % 64 == 0);
  const std::lock_guard lock(mutex_);
  if (slot_chunk_ == nullptr || slot_chunk_->used >= kChunkPayload) {
    // Limit slots to an eighth of the file, so that ranges that never end leave room for events.
    if (slot_blocks_.size() * kBytes > pool_.capacity() * kChunkBytes / 8) return {};
    slot_chunk_ = pool_.acquire(ChunkKind::kOpenSpans);
    if (slot_chunk_ == nullptr) return {};
  }
  slot_blocks_.emplace_back(reinterpret_cast<SpanStart*>(payload_of(*slot_chunk_) + slot_chunk_->used),
                            kSlots);
  store_release(slot_chunk_->used, slot_chunk_->used + kBytes);
  return slot_blocks_.back();
}

bool RecordingWriter::has_open_operator_except_on(ThreadId thread) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(slot_blocks_, [&](std::span<SpanStart> block) {
    return std::ranges::any_of(block, [&](const SpanStart& slot) {
      return load_acquire(slot.begin) != Ticks{} && load_acquire(slot.thread) != thread &&
             names_.kind(load_acquire(slot.name)) == SpanKind::kOperator;
    });
  });
}

void RecordingWriter::set_rank(RankSource source, int rank, int world_size) {
  if (source <= header().rank_source) return;
  header().rank = rank;
  header().world_size = world_size;
  store_release(header().rank_source, source);
}

void RecordingWriter::seal(int exit_status) { seal_recording_file(pool_, exit_status); }

}  // namespace torchprof
