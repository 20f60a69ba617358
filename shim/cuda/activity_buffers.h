// The buffers that CUPTI fills. Its callbacks run on the program's threads and under its own locks, so they
// only allocate and queue, and the lock here is never held during a CUPTI call.
//
// A running kernel holds back its whole buffer, so on a busy GPU a buffer comes back only once it is full.
// Their size therefore follows the rate of records, so that one fills in about half a second.
#pragma once

#include <semaphore.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "collector/base/clock.h"

namespace torchprof {

// In bytes, for telling how many records at least were in a buffer that was not read.
constexpr size_t kMaxRecordBytes = 256;

class ActivityBuffers {
 public:
  explicit ActivityBuffers(ClockKind clock);

  // Never empty: declining a request can crash CUPTI.
  std::span<uint8_t> lend();
  // Ignores a buffer that is not ours.
  void take_back(uint8_t* buffer, size_t valid_bytes);

  // Returns early if much is waiting to be decoded.
  void wait(Nanos patience);
  // The caller frees them. Adds an estimate of the records that had to be thrown away.
  std::vector<std::span<uint8_t>> take_full(uint64_t& discarded);
  // When the oldest buffer that CUPTI still has was lent, or kNever.
  Ticks oldest_loan();

 private:
  ClockKind clock_;
  sem_t returned_{};
  std::mutex mutex_;
  std::map<uint8_t*, Ticks> lent_;
  std::vector<std::span<uint8_t>> full_;
  size_t queued_bytes_ = 0;
  size_t discarded_bytes_ = 0;
  size_t next_size_;
  size_t bytes_lately_ = 0;
  Nanos lately_since_{};
};

}  // namespace torchprof
