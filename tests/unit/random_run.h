// Writes a recording of random span trees, and returns what was written. It uses real threads and a fake
// clock of one nanosecond per tick. The same seed always gives the same spans.
#pragma once

#include <unistd.h>

#include <random>
#include <thread>

#include "collector/recording/recording_writer.h"

namespace torchprof {

constexpr Anchor kSyntheticOrigin{Ticks{1000}, Nanos(1000), Nanos(1'800'000'000'000'000'000)};

struct WrittenSpan {
  std::string name;
  SpanKind kind{};
  SpanStart start{};
  Ticks end = kNever;
  std::vector<int64_t> sizes;  // the sizes of the span's only input, if it has one
};

struct WrittenThread {
  int tid = 0;
  std::vector<WrittenSpan> spans;  // in order of their end, then the open spans, innermost first
};

struct WrittenRun {
  std::vector<WrittenThread> threads;
  std::vector<TickInterval> windows;
  Ticks end{};
};

class RandomThread {
 public:
  RandomThread(RecordingWriter& recording, uint64_t seed)
      : recording_(recording), buffer_(*recording.enter_thread(1)), random_(seed) {}

  WrittenThread write(size_t max_spans) && {
    const size_t count = 1 + below(max_spans);
    const uint64_t percent_deeper = 30 + below(30);
    for (size_t begun = 0; begun < count;) {
      if (open_.empty() || below(100) < percent_deeper) {
        begin();
        ++begun;
      } else {
        end();
      }
    }
    for (const size_t left_open = below(3); open_.size() > left_open;) end();
    for (; !open_.empty(); open_.pop_back()) written_.spans.push_back(open_.back().second);
    recording_.leave_thread(buffer_);
    return std::move(written_);
  }

 private:
  uint64_t below(uint64_t limit) { return random_() % limit; }

  // Advances the clock. Times are even, so they never equal a window's edges, which are odd. A few spans are
  // too long for the 32-bit duration of a short record.
  Ticks advance_clock(uint64_t min_gap) {
    const uint64_t scale = below(100) == 0 ? uint64_t{1} << 33 : uint64_t{1} << below(20);
    return now_ = now_ + static_cast<int64_t>(2 * (min_gap + below(scale)));
  }

  void begin() {
    constexpr auto kStems = std::to_array<const char*>({"aten::op", "", "a \"b\\\n", "é 名 🔥 "});
    WrittenSpan span{kStems[below(kStems.size())], below(4) == 0 ? SpanKind::kRange : SpanKind::kOperator};
    span.name += std::to_string(below(8));
    SpanDetails details;
    if (below(3) == 0) {
      details.sequence_number = static_cast<int64_t>(below(uint64_t{1} << below(50)));
      details.forward_thread = static_cast<uint32_t>(below(3));
    }
    if (below(3) == 0) details.stack = stack();
    if (below(2) == 0) details.inputs = inputs(span.sizes);
    OpenSpan* open = buffer_.begin(recording_.names().intern(span.name, span.kind), details);
    open->slot->begin = advance_clock(1);
    if (span.kind == SpanKind::kRange) open->slot->cpu_time = Nanos(below(1000));
    span.start = {
        now_,          open->slot->name, buffer_.thread(),    details.sequence_number, details.forward_thread,
        details.stack, details.inputs,   open->slot->cpu_time};
    open_.emplace_back(open, span);
  }

  void end() {
    auto& [open, span] = open_.back();
    span.end = advance_clock(0);
    buffer_.end(*open, span.end);
    written_.spans.push_back(span);
    open_.pop_back();
  }

  StackId stack() {
    const NameId name = recording_.names().intern("model.py", SpanKind::kOperator);
    const auto line = static_cast<uint32_t>(1 + below(5));
    return recording_.stacks().intern(FrameRecord{head_of<FrameRecord>(Tag::kFrame, line), {}, name, name});
  }

  InputsId inputs(std::vector<int64_t>& sizes) {
    sizes.resize(1 + below(3));
    buffer_.inputs().add({ValueKind::kTensorWithoutStrides, 6, 0, -1, static_cast<uint32_t>(sizes.size())});
    for (int64_t& size : sizes) buffer_.inputs().add(size = static_cast<int64_t>(below(6)));
    return buffer_.inputs().store(buffer_.events());
  }

  RecordingWriter& recording_;
  ThreadBuffer& buffer_;
  std::mt19937_64 random_;
  Ticks now_ = kSyntheticOrigin.ticks;
  std::vector<std::pair<OpenSpan*, WrittenSpan>> open_;
  WrittenThread written_{gettid()};
};

// The recording must start at kSyntheticOrigin. With `in_turn`, threads run one at a time and share a buffer.
inline WrittenRun write_random_run(RecordingWriter& recording, uint64_t seed, size_t max_spans,
                                   bool in_turn) {
  std::mt19937_64 random(seed);
  WrittenRun run{std::vector<WrittenThread>(1 + random() % 4)};
  std::vector<std::thread> threads;
  for (WrittenThread& written : run.threads) {
    threads.emplace_back(
        [&, thread_seed = random()] { written = RandomThread(recording, thread_seed).write(max_spans); });
    if (in_turn) threads.back().join();
  }
  for (std::thread& thread : threads) {
    if (thread.joinable()) thread.join();
  }

  std::vector<Ticks> begins;
  for (const WrittenThread& thread : run.threads) {
    for (const WrittenSpan& span : thread.spans) {
      begins.push_back(span.start.begin);
      run.end = std::max(run.end, (span.end == kNever ? span.start.begin : span.end) + 2);
    }
  }
  // Each window opens just before a span begins, and closes just after that span or a later one begins.
  std::vector<Ticks> edges(2 * (1 + random() % 4));
  for (Ticks& edge : edges) edge = begins[random() % begins.size()];
  std::sort(edges.begin(), edges.end());
  for (size_t i = 0; i < edges.size(); i += 2) {
    run.windows.push_back({edges[i] + -1, edges[i + 1] + 1});
    constexpr auto kScheduled = static_cast<uint8_t>(WindowReason::kScheduled);
    recording.timeline().append(
        WindowRecord{head_of<WindowRecord>(Tag::kWindow, 0, kScheduled), run.windows.back()});
  }
  const Nanos life(run.end - kSyntheticOrigin.ticks);
  recording.header().later_anchors.fill(
      {run.end, kSyntheticOrigin.monotonic + life, kSyntheticOrigin.unix_time + life});
  return run;
}

}  // namespace torchprof
