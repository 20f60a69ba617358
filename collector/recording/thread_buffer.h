// One thread's share of the recording. An open span occupies a slot in the mapped file, which shows what the
// thread was doing if the process dies. When the span ends, it is first appended to the thread's event
// stream, and then its slot is freed. Spans may end in any order, and on any thread.
#pragma once

#include "collector/recording/input_values.h"
#include "collector/recording/operator_names.h"
#include "collector/recording/range_totals.h"

namespace torchprof {

class RecordingWriter;
class ThreadBuffer;

// The part of an open span that is not in the file. Its ThreadBuffer reuses it and never frees it. PyTorch
// receives it as an observer context and deletes it afterwards, so operator delete does nothing.
struct OpenSpan {
  virtual ~OpenSpan() = default;
  static void operator delete(void* /*unused*/) {}  // NOLINT(misc-new-delete-overloads)

  ThreadBuffer* owner = nullptr;
  SpanStart* slot = nullptr;
  OpenSpan* next_free = nullptr;
  // The remaining fields are set by the shim, for ranges and markers.
  uint32_t depth = 0;
  uint16_t totals_slot = RangeTotals::kNoSlot;
  bool is_marker = false;  // whether the ScheduleController is told when the span begins and ends
  uint64_t optimizer = 0;
  Ticks* copy_of_end = nullptr;  // another place in the recording that gets the span's end
};

constexpr Nanos kUnknownCpuTime(-1);

// The optional fields of SpanStart.
struct SpanDetails {
  int64_t sequence_number = -1;
  uint32_t forward_thread = 0;
  StackId stack{};
  InputsId inputs{};
};

class ThreadBuffer {
 public:
  ThreadBuffer(RecordingWriter& recording, uint32_t writer);

  // Assigns the buffer to a thread. When a thread exits, its buffer is reused for the next new thread.
  void adopt(ThreadId thread);

  // Returns null if there is no room, and counts the span as lost.
  OpenSpan* begin(NameId name, const SpanDetails& details = {}) {
    if ((free_ == nullptr && !refill()) || name == NameId::kNone) [[unlikely]] {
      return lose_span();
    }
    OpenSpan* span = free_;
    free_ = span->next_free;
    SpanStart& slot = *span->slot;
    // Atomic stores, because has_open_operator_except_on() may read these two fields from another thread.
    store_release(slot.name, name);
    store_release(slot.thread, thread_);
    slot.sequence_number = details.sequence_number;
    slot.forward_thread = details.forward_thread;
    slot.stack = details.stack;
    slot.inputs = details.inputs;
    slot.cpu_time = kUnknownCpuTime;
    store_release(slot.begin, now());
    return span;
  }

  // Call on the buffer of the thread that ends the span.
  [[gnu::always_inline]] void end(OpenSpan& span, Ticks end, bool keep = true) {
    if (keep) append(*span.slot, end);
    release(span);
  }

  EventStream& events() { return events_; }
  OperatorNames& operator_names() { return operator_names_; }
  InputValues& inputs() { return inputs_; }
  [[nodiscard]] Ticks now() const { return read_ticks(clock_); }
  [[nodiscard]] RecordingWriter& recording() const { return recording_; }
  [[nodiscard]] ThreadId thread() const { return thread_; }

  // The number of ranges that this thread began and that are still open: in total, and for each name.
  std::atomic<uint32_t>& open_ranges() { return open_ranges_; }
  RangeTotals::Depths& range_depths() { return range_depths_; }

 private:
  // Uses the smallest record type that can hold the span, because every byte written costs kernel time.
  [[gnu::always_inline]] void append(const SpanStart& start, Ticks end) {
    const auto offset = static_cast<uint64_t>(start.begin - origin_);
    const auto length = static_cast<uint64_t>(end - start.begin);
    const auto sequence_number = static_cast<int32_t>(start.sequence_number);
    if ((offset >> 56 | length >> 32 | start.forward_thread) != 0 || start.thread != thread_ ||
        start.cpu_time >= Nanos() || sequence_number != start.sequence_number) [[unlikely]] {
      return append_in_full(start, end);
    }
    const auto span = [&](Tag tag) {
      return ShortSpan{offset << 8 | static_cast<uint8_t>(tag), static_cast<uint32_t>(length), start.name};
    };
    const bool shaped = start.inputs != InputsId::kNone;
    if (sequence_number < 0 && start.stack == StackId::kNone) {
      shaped ? events_.append(ShapedSpan{span(Tag::kShapedSpan), start.inputs})
             : events_.append(span(Tag::kShortSpan));
    } else if (shaped) {
      events_.append(
          ShapedCalledSpan{{span(Tag::kShapedCalledSpan), sequence_number, start.stack}, start.inputs});
    } else {
      events_.append(CalledSpan{span(Tag::kCalledSpan), sequence_number, start.stack});
    }
  }
  void append_in_full(const SpanStart& start, Ticks end);

  void release(OpenSpan& span) {
    store_release(span.slot->begin, Ticks{});
    if (span.owner == this) [[likely]] {
      span.next_free = free_;
      free_ = &span;
    } else {
      span.owner->give_back(span);
    }
  }

  void give_back(OpenSpan& span);
  bool refill();
  OpenSpan* lose_span();

  OpenSpan* free_ = nullptr;
  ThreadId thread_{};
  ClockKind clock_;
  Ticks origin_;
  EventStream events_;
  RecordingWriter& recording_;
  std::atomic<OpenSpan*> given_back_ = nullptr;  // a free list of spans that ended on other threads
  std::atomic<uint32_t> open_ranges_ = 0;
  RangeTotals::Depths range_depths_{};
  InputValues inputs_;
  OperatorNames operator_names_;
};

}  // namespace torchprof
