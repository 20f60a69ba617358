// An open-addressing hash table of plain values with nonzero keys, for code that runs when memory is short.
// Where a standard container would abort the process, insert() fails instead. Not thread-safe.
#pragma once

#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <utility>

namespace torchprof {

template <typename Value>
class FlatTable {
 public:
  [[nodiscard]] const Value* find(uint64_t key) const {
    const Entry* entry = size_ == 0 ? nullptr : &entries_[slot_of(key)];
    return entry != nullptr && entry->key != 0 ? &entry->value : nullptr;
  }

  // The key must not be in the table yet. Returns false if memory has run out.
  bool insert(uint64_t key, const Value& value) {
    if (2 * size_ >= capacity_ && !grow()) return false;
    entries_[slot_of(key)] = {key, value};
    ++size_;
    return true;
  }

  std::optional<Value> take(uint64_t key) {
    if (size_ == 0) return std::nullopt;
    size_t hole = slot_of(key);
    if (entries_[hole].key == 0) return std::nullopt;
    const Value value = entries_[hole].value;
    // Shift back the entries that were probed past this slot, so that the hole does not end their search.
    for (size_t next = wrap(hole + 1); entries_[next].key != 0; next = wrap(next + 1)) {
      if (wrap(next - home_slot(entries_[next].key)) >= wrap(next - hole)) {
        entries_[hole] = entries_[next];
        hole = next;
      }
    }
    entries_[hole].key = 0;
    --size_;
    return value;
  }

  template <typename Visit>
  void each(Visit visit) const {
    for (size_t i = 0; i < capacity_; ++i) {
      if (entries_[i].key != 0) visit(entries_[i].value);
    }
  }

 private:
  struct Entry {
    uint64_t key = 0;
    Value value{};
  };
  using Entries = std::unique_ptr<Entry[]>;  // NOLINT(*-avoid-c-arrays)

  [[nodiscard]] size_t wrap(size_t slot) const { return slot & (capacity_ - 1); }
  [[nodiscard]] size_t home_slot(uint64_t key) const { return wrap(key * 0x9e3779b97f4a7c15 >> 32); }
  // Returns the slot that holds the key, or the empty slot where the key would be inserted.
  [[nodiscard]] size_t slot_of(uint64_t key) const {
    size_t slot = home_slot(key);
    while (entries_[slot].key != 0 && entries_[slot].key != key) slot = wrap(slot + 1);
    return slot;
  }

  bool grow() {
    const size_t wanted = capacity_ == 0 ? 256 : 2 * capacity_;
    Entries other(new (std::nothrow) Entry[wanted]);
    if (other == nullptr) return false;
    entries_.swap(other);
    const size_t old_capacity = std::exchange(capacity_, wanted);
    for (size_t i = 0; i < old_capacity; ++i) {
      if (other[i].key != 0) entries_[slot_of(other[i].key)] = other[i];
    }
    return true;
  }

  Entries entries_;
  size_t capacity_ = 0;  // a power of two
  size_t size_ = 0;
};

}  // namespace torchprof
