#include "collector/recording/name_table.h"

namespace torchprof {

NameId NameTable::add(std::string_view text, SpanKind kind, uint64_t hash) {
  const uint8_t flags = static_cast<uint8_t>(kind) | markers_.role_of(text, kind).bits();
  const RecordHead* added = journal_.append_text(Tag::kName, text, flags);
  if (added == nullptr) return NameId::kNone;
  const auto id = static_cast<uint32_t>(added - &record(NameId::kNone));
  // If no probed entry is free, overwrite the last one: the names seen first are the most likely to recur.
  size_t probe = 0;
  while (probe + 1 < kProbes && entries_[(hash + probe) % kEntries].load(std::memory_order_relaxed) != 0)
    ++probe;
  entries_[(hash + probe) % kEntries].store(hash >> 32 << 32 | id, std::memory_order_release);
  return NameId{id};
}

}  // namespace torchprof
