#include "shim/cuda/activity_buffers.h"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace torchprof {
namespace {

constexpr size_t kMinBytes = 32 << 10;
constexpr size_t kMaxBytes = 1 << 20;  // CUPTI zeroes each buffer on one of the program's threads
constexpr size_t kMaxQueued = 64 << 20;
constexpr std::chrono::milliseconds kFillTime(500);

// Lent to CUPTI when malloc fails. Its contents are never read.
alignas(8) std::array<uint8_t, kMinBytes> discard_buffer;

}  // namespace

ActivityBuffers::ActivityBuffers(ClockKind clock)
    : clock_(clock), next_size_(kMinBytes), recent_since_(system_time(CLOCK_MONOTONIC)) {
  sem_init(&returned_, 0, 0);
}

std::span<uint8_t> ActivityBuffers::lend() {
  const std::lock_guard lock(mutex_);
  auto* buffer = static_cast<uint8_t*>(std::malloc(next_size_));
  if (buffer == nullptr) return discard_buffer;
  lent_[buffer] = read_ticks(clock_);
  return {buffer, next_size_};
}

void ActivityBuffers::take_back(uint8_t* buffer, size_t valid_bytes) {
  const std::lock_guard lock(mutex_);
  if (buffer == discard_buffer.data()) discarded_bytes_ += valid_bytes;
  if (lent_.erase(buffer) == 0) return;
  recent_bytes_ += valid_bytes;
  if (const Nanos now = system_time(CLOCK_MONOTONIC); now - recent_since_ >= kFillTime) {
    const auto periods = static_cast<size_t>((now - std::exchange(recent_since_, now)) / kFillTime);
    next_size_ =
        std::clamp(std::exchange(recent_bytes_, 0) / periods / kMinBytes * kMinBytes, kMinBytes, kMaxBytes);
  }
  if (queued_bytes_ > kMaxQueued) {
    discarded_bytes_ += valid_bytes;
    return std::free(buffer);
  }
  queued_bytes_ += valid_bytes;
  full_.emplace_back(buffer, valid_bytes);
  if (queued_bytes_ >= kMaxBytes) sem_post(&returned_);
}

void ActivityBuffers::wait(Nanos timeout) {
  const Nanos until = system_time(CLOCK_REALTIME) + timeout;
  const timespec deadline{until.count() / std::nano::den, until.count() % std::nano::den};
  sem_timedwait(&returned_, &deadline);
}

std::vector<std::span<uint8_t>> ActivityBuffers::take_full(uint64_t& discarded) {
  const std::lock_guard lock(mutex_);
  discarded += std::exchange(discarded_bytes_, 0) / kMaxRecordBytes;
  queued_bytes_ = 0;
  return std::exchange(full_, {});
}

bool ActivityBuffers::is_empty() {
  const std::lock_guard lock(mutex_);
  return lent_.empty() && full_.empty();
}

Ticks ActivityBuffers::oldest_outstanding() {
  const std::lock_guard lock(mutex_);
  Ticks oldest = kNever;
  for (const auto& [buffer, when] : lent_) oldest = std::min(oldest, when);
  return oldest;
}

}  // namespace torchprof
