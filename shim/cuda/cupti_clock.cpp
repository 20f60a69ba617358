#include "shim/cuda/cupti_clock.h"

#include <algorithm>
#include <utility>

namespace torchprof {
namespace {

// Pairs are kept at least this many nanoseconds apart, so that reading errors do not distort the slope.
constexpr int64_t kMinGap = 100'000'000;
constexpr size_t kMaxPairs = 1024;

}  // namespace

void CuptiClock::read() {
  Pair best{};
  int64_t tightest = INT64_MAX;
  for (int attempt = 0; attempt < 5; ++attempt) {
    const Ticks before = read_ticks(clock_);
    uint64_t timestamp = source_ != nullptr ? source_() : 0;
    if (source_ == nullptr && cupti_.get_timestamp(&timestamp) != CUPTI_SUCCESS) return;
    if (const int64_t width = read_ticks(clock_) - before; width < tightest) {
      tightest = width;
      best = {Ticks{timestamp}, before + width / 2};
    }
  }
  // CUPTI's timestamps follow the system clock, which may have been set back.
  while (!pairs_.empty() && pairs_.back().timestamp >= best.timestamp) pairs_.pop_back();
  const size_t count = pairs_.size();
  if (count >= 2 && pairs_[count - 1].timestamp - pairs_[count - 2].timestamp < kMinGap) pairs_.pop_back();
  if (count == kMaxPairs) pairs_.erase(pairs_.begin() + 1);
  pairs_.push_back(best);
}

void CuptiClock::use(CUpti_TimestampCallbackFunc source) {
  if (std::exchange(source_, source) != source) pairs_.clear();
}

Ticks CuptiClock::ticks(Ticks timestamp) const {
  if (pairs_.size() < 2) return {};
  const auto after = std::upper_bound(pairs_.begin() + 1, pairs_.end() - 1, timestamp,
                                      [](Ticks time, const Pair& pair) { return time < pair.timestamp; });
  const Pair& before = *(after - 1);
  const double slope = static_cast<double>(after->ticks - before.ticks) /
                       static_cast<double>(after->timestamp - before.timestamp);
  return before.ticks + static_cast<int64_t>(static_cast<double>(timestamp - before.timestamp) * slope);
}

}  // namespace torchprof
