// Checked arithmetic for tensor sizes, which come from an untrusted file. A result that would be negative,
// overflow or divide by zero is "unknown", and so is every value computed from an unknown one.
#pragma once

#include <cstdint>
#include <optional>

namespace torchprof {

class CheckedCount {
 public:
  constexpr CheckedCount(int64_t value = 0) : value_(value < 0 ? -1 : value) {}
  static constexpr CheckedCount unknown() { return -1; }

  [[nodiscard]] bool known() const { return value_ >= 0; }
  [[nodiscard]] std::optional<int64_t> if_positive() const {
    return value_ > 0 ? std::optional(value_) : std::nullopt;
  }

  // Like NaN, an unknown count is not equal to any count, including itself.
  friend bool operator==(CheckedCount a, CheckedCount b) { return a.known() && a.value_ == b.value_; }
  friend CheckedCount operator+(CheckedCount a, CheckedCount b) {
    int64_t sum = 0;
    return a.known() && b.known() && !__builtin_add_overflow(a.value_, b.value_, &sum) ? sum : -1;
  }
  friend CheckedCount operator*(CheckedCount a, CheckedCount b) {
    int64_t product = 0;
    return a.known() && b.known() && !__builtin_mul_overflow(a.value_, b.value_, &product) ? product : -1;
  }
  friend CheckedCount operator-(CheckedCount a, CheckedCount b) {
    return a.known() && b.known() ? a.value_ - b.value_ : -1;
  }
  friend CheckedCount operator/(CheckedCount a, CheckedCount b) {
    return a.known() && b.value_ > 0 ? a.value_ / b.value_ : -1;
  }
  CheckedCount& operator+=(CheckedCount other) { return *this = *this + other; }
  CheckedCount& operator*=(CheckedCount other) { return *this = *this * other; }

 private:
  int64_t value_;
};

}  // namespace torchprof
