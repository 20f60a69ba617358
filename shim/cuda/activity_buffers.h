// The activity buffers that CUPTI fills. CUPTI's callbacks run on the program's threads and under CUPTI's
// locks, so they only allocate and queue buffers, and our mutex is never held during a CUPTI call.
//
// CUPTI keeps a buffer while any kernel in it is running, so on a busy GPU only full buffers are returned.
// The buffer size therefore adapts to the record rate, so that a buffer fills in about half a second.
#pragma once

#include <semaphore.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "collector/base/clock.h"

namespace torchprof {

// An upper bound on a record's size, used to estimate how many records an unread buffer held.
constexpr size_t kMaxRecordBytes = 256;

class ActivityBuffers {
 public:
  explicit ActivityBuffers(ClockKind clock);

  // Never returns an empty buffer, because declining a request can crash CUPTI.
  std::span<uint8_t> lend();
  // Ignores a buffer that did not come from lend().
  void take_back(uint8_t* buffer, size_t valid_bytes);

  void wait(Nanos timeout);  // returns early once a large amount of data is queued
  // The caller must free the buffers. Adds an estimate of the number of discarded records to `discarded`.
  std::vector<std::span<uint8_t>> take_full(uint64_t& discarded);
  // Returns the time at which the oldest buffer that CUPTI still holds was lent, or kNever.
  Ticks oldest_outstanding();
  bool is_empty();  // no buffer is lent, and none is waiting to be read

 private:
  ClockKind clock_;
  sem_t returned_{};
  std::mutex mutex_;
  std::map<uint8_t*, Ticks> lent_;
  std::vector<std::span<uint8_t>> full_;
  size_t queued_bytes_ = 0;
  size_t discarded_bytes_ = 0;
  size_t next_size_;
  size_t recent_bytes_ = 0;
  Nanos recent_since_{};
};

}  // namespace torchprof
