// A per-thread cache in front of the NameTable. An operator's name is nearly always at the same address as
// last time, so the address selects an entry, and the entry's copy of the text confirms the hit.
#pragma once

#include "collector/base/word_hash.h"
#include "collector/recording/name_table.h"

namespace torchprof {

class OperatorNames {
 public:
  struct Found {
    NameId id = NameId::kNone;  // kNone if the journal is full
    NameRole role{0};
  };

  explicit OperatorNames(NameTable& names) : names_(names) {}

  Found find(const char* text) {
    Entry& entry = entries_[hash_word(0, text) % entries_.size()];
    if (entry.found.id == NameId::kNone || std::strcmp(entry.text.data(), text) != 0)
      return look_up(text, entry);
    return entry.found;
  }

 private:
  struct alignas(64) Entry {
    std::array<char, 56> text{};
    Found found;
  };

  [[gnu::noinline]] Found look_up(std::string_view text, Entry& entry) {
    const NameId id = names_.intern(text, SpanKind::kOperator);
    if (id == NameId::kNone) return {};
    const Found found{id, names_.role(id)};
    if (text.size() < entry.text.size()) {
      std::memcpy(entry.text.data(), text.data(), text.size() + 1);
      entry.found = found;
    }
    return found;
  }

  NameTable& names_;
  std::array<Entry, 512> entries_;
};

}  // namespace torchprof
