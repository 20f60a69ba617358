// Stores each distinct value once, and refers to it by index. Index 0 is the default value and means "none".
#pragma once

#include <map>
#include <vector>

namespace torchprof {

template <typename Value, typename Index>
class InternTable {
 public:
  InternTable() { intern({}); }
  InternTable(InternTable&&) noexcept = default;
  InternTable& operator=(InternTable&&) noexcept = default;

  Index intern(Value value) {
    const auto [entry, added] = indices_.try_emplace(std::move(value), static_cast<Index>(values_.size()));
    if (added) values_.push_back(&entry->first);
    return entry->second;
  }
  const Value& operator[](Index index) const { return *values_[static_cast<size_t>(index)]; }
  [[nodiscard]] size_t size() const { return values_.size(); }

 private:
  std::map<Value, Index> indices_;
  std::vector<const Value*> values_;
};

}  // namespace torchprof
