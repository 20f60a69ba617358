// ThreadSanitizer runs these. It cannot see what the real reader does, which is to have the kernel copy the
// file, so a second one follows the same rules through the mapping.
#include <thread>

#include "tests/unit/scratch_recording.h"

namespace torchprof {
namespace {

constexpr int kWriters = 3;
constexpr int kRounds = 8;
constexpr int kSpansInARound = 500;

// Uses all that threads share: names, stacks, slots, chunks, the timeline, idle buffers and each other's
// spans.
class Writers {
 public:
  explicit Writers(ScratchRecording& scratch) : scratch_(scratch) {}

  // Calls `read` over and over while they write. Each round waits for a call, so they do overlap.
  template <typename Read>
  void run_beside(Read read) {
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
      // Relaxed, since the test's own ordering would hide any that the product lacks.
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

// Reads each byte once, as soon as its chunk says that it is there.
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

TEST(Races, ReadersBesideWritersSeeOnlyWholeRecords) {
  ScratchRecording scratch;
  MappedReader early(scratch->pool(), std::memory_order_acquire);
  size_t most = 0;
  Writers(scratch).run_beside([&] {
    early.read();
    static_cast<void>(scratch->has_open_operator_except_on(ThreadId::kNone));
    const Recording recording = scratch.read();
    EXPECT_TRUE(recording.notices.empty());
    most = std::max(most, recording.spans.size());
  });
  MappedReader late(scratch->pool(), std::memory_order_acquire);
  early.read();
  late.read();
  EXPECT_TRUE(early.copies() == late.copies());
  EXPECT_GT(most, 0);
  EXPECT_EQ(scratch.read().spans.size(), kWriters * kRounds * kSpansInARound);
}

TEST(Races, ChunksChangeHandsUnderAReader) {
  ScratchRecording scratch(1 << 20);
  scratch->header().retention.max_chunks = 1;
  Writers(scratch).run_beside([&] { EXPECT_TRUE(scratch.read().notices.empty()); });
  const Recording recording = scratch.read();
  EXPECT_FALSE(recording.evicted.empty());
  EXPECT_EQ(recording.info.header.lost_events, 0);
}

// ThreadSanitizer must object to this one, or its silence about the others means nothing.
TEST(DISABLED_Races, AReaderThatIgnoresTheOrderOfStores) {
  ScratchRecording scratch;
  MappedReader careless(scratch->pool(), std::memory_order_relaxed);
  Writers(scratch).run_beside([&] { careless.read(); });
}

}  // namespace
}  // namespace torchprof
