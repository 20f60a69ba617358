// Arithmetic on lists of times. A statistic needs a list that is not empty.
#pragma once

#include "report/model/intervals.h"

namespace torchprof {

// Uses the nearest rank, except that an even count's median is a mean of two.
inline Nanos percentile(const std::vector<Nanos>& sorted, size_t percent) {
  if (percent == 50) return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
  return sorted[(sorted.size() * percent + 99) / 100 - 1];
}

inline Nanos median(std::vector<Nanos> values) {
  std::ranges::sort(values);
  return percentile(values, 50);
}

inline Nanos mean(const std::vector<Nanos>& values) {
  return sum_of(values, std::identity()) / std::ssize(values);
}

// Takes `amount` from the times in proportion to their size, or all of them if they add up to less.
inline void take_in_proportion(Nanos amount, const std::vector<Nanos*>& times) {
  Nanos total = sum_of(times, [](const Nanos* time) { return *time; });
  for (Nanos* time : times) {
    if (total <= Nanos()) return;
    const auto share =
        static_cast<int64_t>(__int128_t{std::min(amount, total).count()} * time->count() / total.count());
    total -= *time;
    amount -= Nanos(share);
    *time -= Nanos(share);
  }
}

}  // namespace torchprof
