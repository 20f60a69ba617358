// Tests for ThreadSanitizer. The real reader has the kernel copy the file, which ThreadSanitizer cannot see.
// MappedReader therefore follows the same protocol through the writer's memory mapping.
#include <thread>

#include "tests/unit/scratch_recording.h"

namespace torchprof {
namespace {

constexpr int kWriters = 3;
constexpr int kRounds = 8;
constexpr int kSpansInARound = 500;

// Writer threads that use all the shared state: names, stacks, slots, chunks, the timeline, idle buffers, and
// spans that one thread begins and another ends.
class Writers {
 public:
  explicit Writers(ScratchRecording& scratch) : scratch_(scratch) {}

  // Calls `read` repeatedly while the writers run. Each round waits for a read, so reads and writes overlap.
  template <typename Read>
  void run_with_reader(Read read) {
    std::vector<std::thread> threads(kWriters);
    for (std::thread& thread : threads) thread = std::thread([this] { write(); });
    while (finished_.load(std::memory_order_relaxed) < kWriters) {
      read();
      reads_.fetch_add(1, std::memory_order_relaxed);
    }
    for (std::thread& thread : threads) thread.join();
  }

 private:
  void write() {
    for (int round = 0; round < kRounds; ++round) {
      ThreadBuffer& buffer = *scratch_->enter_thread(1);
      for (int i = 0; i < kSpansInARound; ++i) add_span(buffer, round * 10 + i % 40);
      scratch_->timeline().append(StepRecord{head_of<StepRecord>(Tag::kStep), round, {}, buffer.now()});
      scratch_->leave_thread(buffer);
      // The loads are relaxed, because synchronisation in the test could hide a race in the recorder.
      for (const int seen = reads_.load(std::memory_order_relaxed);
           reads_.load(std::memory_order_relaxed) == seen;)
        std::this_thread::yield();
    }
    finished_.fetch_add(1, std::memory_order_relaxed);
  }

  void add_span(ThreadBuffer& buffer, int number) {
    const NameId name = scratch_->names().intern("op" + std::to_string(number), SpanKind::kOperator);
    StackTable& stacks = scratch_->stacks();
    const uint64_t hash = hash_word(1, static_cast<uint64_t>(number));
    if (!stacks.find(hash))
      stacks.remember(hash, stacks.intern(FrameRecord{head_of<FrameRecord>(Tag::kFrame), {}, name, name}));
    buffer.inputs().add(int64_t{number});
    OpenSpan* span =
        buffer.begin(name, {.sequence_number = number % 3 - 1,
                            .stack = number % 2 == 0 ? stacks.find(hash).value() : StackId::kNone,
                            .inputs = buffer.inputs().store(buffer.events())});
    if (number % 40 == 0) span = handed_over_.exchange(span);
    if (span != nullptr) buffer.end(*span, buffer.now());
  }

  ScratchRecording& scratch_;
  std::atomic<OpenSpan*> handed_over_ = nullptr;
  std::atomic<int> reads_ = 0;
  std::atomic<int> finished_ = 0;
};

// Reads each byte once, as soon as its chunk's `used` count includes it.
class MappedReader {
 public:
  MappedReader(ChunkPool& pool, std::memory_order order) : pool_(pool), order_(order) {}

  void read() {
    done_.resize(load_acquire(pool_.header().chunk_count));
    for (size_t i = 0; i < done_.size(); ++i) {
      auto& chunk = *reinterpret_cast<ChunkHeader*>(pool_.file().data() + (i + 1) * kChunkBytes);
      if (load_acquire(chunk.serial) == 0 || chunk.kind == ChunkKind::kOpenSpans) continue;
      const uint32_t used = std::atomic_ref(chunk.used).load(order_);
      copies_.resize(done_.size());
      copies_[i].append(reinterpret_cast<const char*>(payload_of(chunk)) + done_[i], used - done_[i]);
      done_[i] = used;
    }
  }
  [[nodiscard]] const std::vector<std::string>& copies() const { return copies_; }

 private:
  ChunkPool& pool_;
  std::memory_order order_;
  std::vector<uint32_t> done_;
  std::vector<std::string> copies_;
};

TEST(Races, ConcurrentReadersSeeOnlyWholeRecords) {
  ScratchRecording scratch;
  MappedReader early(scratch->pool(), std::memory_order_acquire);
  size_t max_spans = 0;
  Writers(scratch).run_with_reader([&] {
    early.read();
    static_cast<void>(scratch->has_open_operator_except_on(ThreadId::kNone));
    const Recording recording = scratch.read();
    EXPECT_TRUE(recording.notices.empty());
    max_spans = std::max(max_spans, recording.spans.size());
  });
  MappedReader late(scratch->pool(), std::memory_order_acquire);
  early.read();
  late.read();
  EXPECT_TRUE(early.copies() == late.copies());
  EXPECT_GT(max_spans, 0);
  EXPECT_EQ(scratch.read().spans.size(), kWriters * kRounds * kSpansInARound);
}

TEST(Races, ChunksAreReusedDuringARead) {
  ScratchRecording scratch(1 << 20);
  scratch->header().retention.max_chunks = 1;
  Writers(scratch).run_with_reader([&] { EXPECT_TRUE(scratch.read().notices.empty()); });
  const Recording recording = scratch.read();
  EXPECT_FALSE(recording.evicted.empty());
  EXPECT_EQ(recording.info.header.lost_events, 0);
}

// A deliberate race. scripts/sanitize checks that ThreadSanitizer reports it, to prove that detection works.
TEST(DISABLED_Races, AReaderThatIgnoresTheOrderOfStores) {
  ScratchRecording scratch;
  MappedReader careless(scratch->pool(), std::memory_order_relaxed);
  Writers(scratch).run_with_reader([&] { careless.read(); });
}

}  // namespace
}  // namespace torchprof
