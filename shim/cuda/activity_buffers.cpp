#include "shim/cuda/activity_buffers.h"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace torchprof {
namespace {

constexpr size_t kSmallest = 32 << 10;
constexpr size_t kLargest = 1 << 20;  // CUPTI zeroes each buffer on one of the program's threads
constexpr size_t kMaxQueued = 64 << 20;
constexpr std::chrono::milliseconds kFillTime(500);

// Lent to CUPTI when malloc fails. Its contents are never read.
alignas(8) std::array<uint8_t, kSmallest> waste_basket;

}  // namespace

ActivityBuffers::ActivityBuffers(ClockKind clock)
    : clock_(clock), next_size_(kSmallest), lately_since_(system_time(CLOCK_MONOTONIC)) {
  sem_init(&returned_, 0, 0);
}

std::span<uint8_t> ActivityBuffers::lend() {
  const std::lock_guard lock(mutex_);
  auto* buffer = static_cast<uint8_t*>(std::malloc(next_size_));
  if (buffer == nullptr) return waste_basket;
  lent_[buffer] = read_ticks(clock_);
  return {buffer, next_size_};
}

void ActivityBuffers::take_back(uint8_t* buffer, size_t valid_bytes) {
  const std::lock_guard lock(mutex_);
  if (buffer == waste_basket.data()) discarded_bytes_ += valid_bytes;
  if (lent_.erase(buffer) == 0) return;
  bytes_lately_ += valid_bytes;
  if (const Nanos now = system_time(CLOCK_MONOTONIC); now - lately_since_ >= kFillTime) {
    const auto periods = static_cast<size_t>((now - std::exchange(lately_since_, now)) / kFillTime);
    next_size_ =
        std::clamp(std::exchange(bytes_lately_, 0) / periods / kSmallest * kSmallest, kSmallest, kLargest);
  }
  if (queued_bytes_ > kMaxQueued) {
    discarded_bytes_ += valid_bytes;
    return std::free(buffer);
  }
  queued_bytes_ += valid_bytes;
  full_.emplace_back(buffer, valid_bytes);
  if (queued_bytes_ >= kLargest) sem_post(&returned_);
}

void ActivityBuffers::wait(Nanos patience) {
  const Nanos until = system_time(CLOCK_REALTIME) + patience;
  const timespec deadline{until.count() / std::nano::den, until.count() % std::nano::den};
  sem_timedwait(&returned_, &deadline);
}

std::vector<std::span<uint8_t>> ActivityBuffers::take_full(uint64_t& discarded) {
  const std::lock_guard lock(mutex_);
  discarded += std::exchange(discarded_bytes_, 0) / kMaxRecordBytes;
  queued_bytes_ = 0;
  return std::exchange(full_, {});
}

Ticks ActivityBuffers::oldest_loan() {
  const std::lock_guard lock(mutex_);
  Ticks oldest = kNever;
  for (const auto& [buffer, when] : lent_) oldest = std::min(oldest, when);
  return oldest;
}

}  // namespace torchprof
