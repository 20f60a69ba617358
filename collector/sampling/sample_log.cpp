#include "collector/sampling/sample_log.h"

#include <algorithm>

#include "collector/recording/recording_writer.h"

namespace torchprof {
namespace {

// The level is how many sixteenths of the file are used. Each level doubles the period of background sums.
constexpr int kLevels = 16;
constexpr int kLevelsForWindows = 4;  // up to here, samples in windows keep their times, for the timeline
constexpr int64_t kFirstPeriodMs = 1000;
constexpr int64_t kMaxSegmentMs = 10'000;
// A stall exceeds the usual step by this much. The threshold doubles as stalls fill each 64th of the file.
constexpr int64_t kFirstStallMs = 50;
constexpr size_t kStallShares = 64;
constexpr int kMaxDoublings = 20;

}  // namespace

int SampleLog::create(const std::string& folder, const DiskQuota& quota, ClockKind clock,
                      const Anchor& origin) {
  return create_recording_file(pool_, folder, kSampleSuffix, quota, clock, origin);
}

// A file that has been refused more space counts as full.
int SampleLog::level() const {
  const FileHeader& header = pool_.header();
  if (header.disk_error != 0 || header.run_cap_reached != 0) return kMaxDoublings;
  return static_cast<int>((std::max(header.chunk_count, 1U) - 1) * size_t{kLevels} / pool_.capacity());
}

bool SampleLog::keeps_times() const { return level() < (in_window_ ? kLevelsForWindows : 1); }

void SampleLog::advance(Ticks now, int64_t steps_begun, bool in_window, const ClockLine& clock) {
  millisecond_ = std::max<int64_t>(clock.tick_count(std::chrono::milliseconds(1)), 1);
  if (step_begin_ == Ticks{}) step_begin_ = segment_begin_ = background_begin_ = now;
  const int64_t step = now - step_begin_;
  const bool step_ended = std::exchange(steps_begun_, steps_begun) != steps_begun;
  if (step_ended || in_window != in_window_ || now - segment_begin_ >= kMaxSegmentMs * millisecond_) {
    const size_t doublings = stall_bytes_ * kStallShares / (pool_.capacity() * kChunkBytes);
    const int64_t threshold = kFirstStallMs * millisecond_ << std::min<size_t>(doublings, kMaxDoublings);
    end_segment(steps_begun > 0 && step - usual_step_ > std::max(threshold, usual_step_ / 2));
    segment_begin_ = now;
  }
  if (step_ended) {
    usual_step_ =
        usual_step_ == 0 ? step : usual_step_ + (std::min(step, 3 * usual_step_) - usual_step_) / 16;
    step_begin_ = now;
  }
  in_window_ = in_window;
  if (level() < kLevels - 1 && now - background_begin_ >= kFirstPeriodMs * millisecond_ << level()) {
    background_.clear();
    background_begin_ = now;
  }
}

void SampleLog::add(const ThreadSample& sample) {
  const Key key{Tag::kSample, sample.tid, static_cast<uint32_t>(sample.stack), sample.flags};
  const int64_t ticks = sample.time.end - sample.time.begin;
  Thread& thread = threads_[sample.tid];
  update_current_line(thread, sample);
  if (!keeps_times()) {
    Sum& sum = segment_.try_emplace(key, Sum{sample.time}).first->second;
    sum = {{sum.time.begin, sample.time.end}, sum.ticks + ticks, sum.count + 1};
  } else if (SampleRecord* latest = thread.latest;
             latest != nullptr && thread.key == key && latest->time.end == sample.time.begin) {
    store_release(latest->time.end, sample.time.end);
    store_release(latest->ticks, latest->ticks + ticks);
    ++latest->count;
  } else {
    thread.latest = append(key, {sample.time, ticks, 1});
  }
  thread.key = key;
}

void SampleLog::add(const GarbageCollection& collection) {
  const Key key{Tag::kCollection, collection.tid, collection.generation};
  const Sum sum{collection.time, collection.time.end - collection.time.begin, 1};
  // Young collections take microseconds, and come thousands of times a second.
  if (sum.ticks >= millisecond_ << level() || (in_window_ && keeps_times())) {
    append(key, sum);
  } else {
    add_to_background(key, sum);
  }
}

void SampleLog::thread_ended(int32_t tid) {
  const auto thread = threads_.find(tid);
  if (thread == threads_.end()) return;
  if (SampleRecord* now = thread->second.now) {
    store_release(now->tid, 0);
    unused_now_.push_back(now);
  }
  threads_.erase(thread);
}

SampleRecord* SampleLog::append(const Key& key, const Sum& sum) {
  const uint32_t value =
      key.tag == Tag::kSample ? static_cast<uint32_t>(write_stack(StackNode{key.value})) : key.value;
  const RecordHead* added = journal_.append(SampleRecord{head_of<SampleRecord>(key.tag, value, key.flags),
                                                         key.tid, sum.count, sum.time, sum.ticks});
  if (added == nullptr) pool_.header().lost_events += sum.count;
  return reinterpret_cast<SampleRecord*>(const_cast<RecordHead*>(added));
}

void SampleLog::add_to_background(Key key, const Sum& sum) {
  key.flags |= kBackground;
  if (const auto known = background_.find(key); known != background_.end()) {
    SampleRecord& record = *known->second;
    store_release(record.time.end, sum.time.end);
    store_release(record.ticks, record.ticks + sum.ticks);
    record.count += sum.count;
  } else if (SampleRecord* added = append(key, sum)) {
    background_[key] = added;
  }
}

void SampleLog::update_current_line(Thread& thread, const ThreadSample& sample) {
  if (thread.now == nullptr && !unused_now_.empty()) {
    thread.now = unused_now_.back();
    unused_now_.pop_back();
  }
  if (thread.now == nullptr) thread.now = append({Tag::kThreadNow}, {});
  if (thread.now == nullptr || sample.stack == StackNode::kRoot) return;
  SampleRecord& now = *thread.now;
  const auto stack = static_cast<uint32_t>(write_stack(sample.stack));
  if (now.tid != sample.tid || now.head.value != stack) now.time.begin = sample.time.begin;
  now.time.end = sample.time.end;
  now.head.value = stack;
  now.head.flags = sample.flags;
  store_release(now.tid, sample.tid);
}

void SampleLog::end_segment(bool is_stall) {
  for (const auto& [key, sum] : segment_) {
    if (is_stall && level() < kLevels - 1) {
      append(key, sum);
      stall_bytes_ += sizeof(SampleRecord);
    } else {
      add_to_background(key, sum);
    }
  }
  segment_.clear();
}

}  // namespace torchprof
