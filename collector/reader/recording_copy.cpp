#include "collector/reader/recording_copy.h"

#include <cstring>

namespace torchprof {
namespace {

template <typename Value>
std::string_view bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Copies the chunks of one kind, and returns the total number of chunks in the original.
uint32_t copy_chunks(const OpenFile& original, ChunkKind kind, const OpenFile& copy) {
  uint32_t count = 0;
  original.read_at(offsetof(FileHeader, chunk_count), &count, sizeof count);
  std::string chunk(kChunkBytes, '\0');
  for (size_t offset = kChunkBytes; offset <= count * kChunkBytes; offset += kChunkBytes) {
    ChunkHeader header{};
    original.read_at(offset, &header, sizeof header);
    if (header.serial == 0 || header.kind != kind) continue;
    std::memcpy(chunk.data(), &header, sizeof header);
    original.read_at(offset + sizeof header, chunk.data() + sizeof header, kChunkPayload);
    uint64_t serial = 0;
    original.read_at(offset, &serial, sizeof serial);
    if (serial == header.serial) copy.write_at(offset, chunk);
  }
  return count;
}

}  // namespace

void copy_recording(const RecordingInfo& info, const OpenFile& copy) {
  const OpenFile original(info.path, O_RDONLY);
  if (!info.alive) return copy.append_all_of(original);
  FileHeader header = info.running() ? header_of_live_copy(info) : info.header;
  // The order keeps the snapshot consistent; see Reader::read() in recording_reader.cpp.
  for (const ChunkKind kind :
       {ChunkKind::kOpenSpans, ChunkKind::kEvents, ChunkKind::kTimeline, ChunkKind::kJournal})
    header.chunk_count = copy_chunks(original, kind, copy);
  copy.write_at(0, bytes_of(header));
  // Set the size explicitly, because the last chunk may have been skipped.
  copy.resize((header.chunk_count + size_t{1}) * kChunkBytes);
}

FileHeader header_of_live_copy(const RecordingInfo& info) {
  FileHeader header = info.header;
  header.copied = 1;
  header.later_anchors = {info.last_anchor, info.last_anchor};
  return header;
}

}  // namespace torchprof
