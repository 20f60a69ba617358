// Interns names without a lock, as a fixed-size cache over the journal. A hit is confirmed against the text
// in the journal, so a race or an overwritten entry costs at most a duplicate name record. Names are looked
// up by content, not by address, because the memory of one name is often reused for the next.
#pragma once

#include <array>
#include <atomic>

#include "collector/base/text.h"
#include "collector/recording/journal.h"
#include "collector/recording/markers.h"

namespace torchprof {

class NameTable {
 public:
  NameTable(Journal& journal, ChunkPool& pool, Markers markers)
      : journal_(journal), pool_(pool), markers_(std::move(markers)) {}

  // Returns NameId::kNone if the journal is full.
  NameId intern(std::string_view text, SpanKind kind) {
    const uint64_t hash = hash_text(text, static_cast<uint64_t>(kind));
    for (size_t probe = 0; probe < kProbes; ++probe) {
      const uint64_t entry = entries_[(hash + probe) % kEntries].load(std::memory_order_acquire);
      if (entry == 0) break;
      const NameId id{static_cast<uint32_t>(entry)};
      if (entry >> 32 == hash >> 32 && this->kind(id) == kind &&
          this->text(id) == text.substr(0, kMaxTextLength)) {
        return id;
      }
    }
    return add(text, kind, hash);
  }

  [[nodiscard]] std::string_view text(NameId id) const { return text_of(record(id)); }
  [[nodiscard]] SpanKind kind(NameId id) const {
    return static_cast<SpanKind>(record(id).flags & kSpanKindMask);
  }

  [[nodiscard]] NameRole role(NameId id) const { return NameRole(record(id).flags); }
  [[nodiscard]] const Markers& markers() const { return markers_; }

 private:
  static constexpr size_t kEntries = 1 << 14;
  static constexpr size_t kProbes = 8;

  [[nodiscard]] const RecordHead& record(NameId id) const {
    return reinterpret_cast<const RecordHead*>(&pool_.header())[static_cast<size_t>(id)];
  }
  NameId add(std::string_view text, SpanKind kind, uint64_t hash);

  Journal& journal_;
  ChunkPool& pool_;
  Markers markers_;
  std::array<std::atomic<uint64_t>, kEntries> entries_ = {};  // high 32 bits of the hash, then the id
};

}  // namespace torchprof
