// An append-only text buffer whose appends are inlined. std::string makes a library call for each append,
// which would be most of the cost of formatting a trace.
#pragma once

#include <algorithm>
#include <memory>
#include <string_view>

namespace torchprof {

class TextBlock {
 public:
  explicit TextBlock(size_t capacity) { reserve(capacity); }

  void operator+=(std::string_view piece) {
    write(piece.size(), [&](char* next) { return std::copy_n(piece.data(), piece.size(), next); });
  }
  // `fill` receives a pointer with room for `max_bytes`, and returns the end of what it wrote.
  template <typename Fill>
  void write(size_t max_bytes, Fill fill) {
    if (max_bytes > capacity_ - size_) [[unlikely]]
      reserve(2 * (size_ + max_bytes));
    size_ = fill(bytes_.get() + size_) - bytes_.get();
  }

  [[nodiscard]] std::string_view view() const { return {bytes_.get(), size_}; }

 private:
  [[gnu::noinline]] void reserve(size_t capacity) {
    auto larger = std::make_unique_for_overwrite<char[]>(capacity);  // NOLINT(*-avoid-c-arrays)
    std::copy_n(bytes_.get(), size_, larger.get());
    bytes_ = std::move(larger);
    capacity_ = capacity;
  }

  std::unique_ptr<char[]> bytes_;  // NOLINT(*-avoid-c-arrays)
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace torchprof
