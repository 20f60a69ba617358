// A hash table of plain values, by keys other than 0. It is for code that runs when memory is short: where a
// standard container would end the process, this one refuses the entry. Its user provides the lock.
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
    const Entry* entry = size_ == 0 ? nullptr : &entries_[place_of(key)];
    return entry != nullptr && entry->key != 0 ? &entry->value : nullptr;
  }

  // The key must be new. False if there is no room.
  bool insert(uint64_t key, const Value& value) {
    if (2 * size_ >= capacity_ && !grow()) return false;
    entries_[place_of(key)] = {key, value};
    ++size_;
    return true;
  }

  std::optional<Value> take(uint64_t key) {
    if (size_ == 0) return std::nullopt;
    size_t hole = place_of(key);
    if (entries_[hole].key == 0) return std::nullopt;
    const Value value = entries_[hole].value;
    // Entries that had to pass this one move up, so that no search stops short of them.
    for (size_t next = wrap(hole + 1); entries_[next].key != 0; next = wrap(next + 1)) {
      if (wrap(next - home_of(entries_[next].key)) >= wrap(next - hole)) {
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

  [[nodiscard]] size_t wrap(size_t place) const { return place & (capacity_ - 1); }
  [[nodiscard]] size_t home_of(uint64_t key) const { return wrap(key * 0x9e3779b97f4a7c15 >> 32); }
  // Where the key is, or would go.
  [[nodiscard]] size_t place_of(uint64_t key) const {
    size_t place = home_of(key);
    while (entries_[place].key != 0 && entries_[place].key != key) place = wrap(place + 1);
    return place;
  }

  bool grow() {
    const size_t wanted = capacity_ == 0 ? 256 : 2 * capacity_;
    Entries other(new (std::nothrow) Entry[wanted]);
    if (other == nullptr) return false;
    entries_.swap(other);
    const size_t old_capacity = std::exchange(capacity_, wanted);
    for (size_t i = 0; i < old_capacity; ++i) {
      if (other[i].key != 0) entries_[place_of(other[i].key)] = other[i];
    }
    return true;
  }

  Entries entries_;
  size_t capacity_ = 0;  // a power of two
  size_t size_ = 0;
};

}  // namespace torchprof
