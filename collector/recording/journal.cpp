#include "collector/recording/journal.h"

#include <algorithm>
#include <cstring>

namespace torchprof {

const RecordHead* Journal::append_text(Tag tag, std::string_view text, uint8_t flags) {
  if (text.size() > kMaxTextLength) {
    text = text.substr(0, kMaxTextLength);
    flags |= kTextTruncated;
  }
  return append({tag, flags, 0, static_cast<uint32_t>(text.size())}, {}, std::as_bytes(std::span(text)));
}

const RecordHead* Journal::append(RecordHead head, std::span<const std::byte> body,
                                  std::span<const std::byte> tail) {
  const size_t bytes = padded(sizeof head + body.size() + tail.size());
  head.words = static_cast<uint16_t>(bytes / 8);
  const std::lock_guard lock(mutex_);
  if (chunk_ == nullptr || used_ + bytes > kChunkPayload) {
    // Limit names, frames, graphs and compiled code, so that generating them endlessly leaves room for
    // events.
    const bool is_capped = head.tag == Tag::kName || head.tag == Tag::kInputs ||
                           (head.tag >= Tag::kGraphNode && head.tag <= Tag::kCompilation) ||
                           (head.tag >= Tag::kCapturedCall && head.tag <= Tag::kCompiledCode);
    if (is_capped && chunk_count_ > pool_.capacity() / 4) return nullptr;
    ChunkHeader* next = pool_.acquire(kind_, 0, chunk_count_);
    if (next == nullptr) return nullptr;
    if (chunk_ != nullptr)
      kind_ == ChunkKind::kTimeline ? pool_.retire(*chunk_, 0, next->opened)
                                    : MappedFile::page_out(chunk_, kChunkBytes);
    chunk_ = next;
    used_ = 0;
    ++chunk_count_;
  }
  std::byte* record = payload_of(*chunk_) + used_;
  std::memset(record + bytes - 8, 0, 8);
  std::memcpy(record, &head, sizeof head);
  std::ranges::copy(tail, std::ranges::copy(body, record + sizeof head).out);
  used_ += bytes;
  store_release(chunk_->used, static_cast<uint32_t>(used_));
  return reinterpret_cast<const RecordHead*>(record);
}

}  // namespace torchprof
