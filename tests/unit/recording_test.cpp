#include <fstream>
#include <map>
#include <thread>

#include "tests/unit/scratch_recording.h"

namespace torchprof {
namespace {

using Counts = std::map<std::string, size_t>;

Counts count_spans(const Recording& recording) {
  Counts counts;
  for (const RecordedSpan& span : recording.spans) {
    ++counts[recording.names.at(span.start.name).text + (span.end == kNever ? " (open)" : "")];
  }
  return counts;
}

TEST(Recording, KeepsFinishedAndOpenSpansThroughADeathOnEitherClock) {
  for (const ClockKind clock : {ClockKind::kMonotonic, ClockKind::kCycleCounter}) {
    ScratchRecording scratch(64 << 20, clock);
    ThreadBuffer& buffer = *scratch->enter_thread(1);
    scratch.begin(buffer, "outer");
    for (int i = 0; i < 10000; ++i) scratch.add_span(buffer, "inner");
    EXPECT_TRUE(scratch.read().info.running());
    scratch.die();
    EXPECT_FALSE(scratch.read().info.running());
    EXPECT_EQ(count_spans(scratch.read()), (Counts{{"inner", 10000}, {"outer (open)", 1}}));
  }
}

TEST(Recording, KeepsTheExactTicksOfASpanTooLongForTheShortForm) {
  ScratchRecording scratch;
  ThreadBuffer& buffer = *scratch->enter_thread(1);
  for (const int64_t length : {int64_t{UINT32_MAX}, int64_t{UINT32_MAX} + 1}) {
    OpenSpan* span = scratch.begin(buffer, "long");
    buffer.end(*span, span->slot->begin + length);
  }
  scratch.die();
  const Recording recording = scratch.read();
  ASSERT_EQ(recording.spans.size(), 2);
  EXPECT_EQ(recording.spans[0].end - recording.spans[0].start.begin, 4294967295);
  EXPECT_EQ(recording.spans[1].end - recording.spans[1].start.begin, 4294967296);
}

TEST(Recording, KeepsASpanOnTheThreadThatBeganIt) {
  ScratchRecording scratch;
  ThreadBuffer& first = *scratch->enter_thread(1);
  ThreadBuffer& second = *scratch->enter_thread(2);
  for (int i = 0; i < 5000; ++i) {
    OpenSpan* span = scratch.begin(first, "handed over");
    second.end(*span, second.now());
  }
  const Recording recording = scratch.read();
  ASSERT_EQ(recording.spans.size(), 5000);
  EXPECT_EQ(recording.spans.back().start.thread, first.thread());
  EXPECT_TRUE(recording.spans.back().ended_elsewhere);
}

TEST(Recording, ShortLivedThreadsShareOneChunk) {
  ScratchRecording scratch;
  for (int i = 0; i < 500; ++i) {
    ThreadBuffer& buffer = *scratch->enter_thread(1);
    scratch.add_span(buffer, "op");
    scratch->leave_thread(buffer);
  }
  const Recording recording = scratch.read();
  EXPECT_EQ(recording.info.header.chunk_count, 3);
  ASSERT_EQ(recording.spans.size(), 500);
  EXPECT_EQ(recording.spans.back().start.thread, ThreadId{500});
}

TEST(Recording, HoldsMoreNamesThanItsCacheAndTruncatesAHugeOne) {
  ScratchRecording scratch;
  ThreadBuffer& buffer = *scratch->enter_thread(1);
  Counts expected;
  for (int i = 0; i < 80000; ++i) {
    const std::string name = "name " + std::to_string(i % 40000);
    scratch.add_span(buffer, name);
    ++expected[name];
  }
  scratch.add_span(buffer, "");
  scratch.add_span(buffer, std::string(100000, 'x'));
  expected[""] = expected[std::string(60000, 'x') + "… (truncated)"] = 1;
  EXPECT_TRUE(count_spans(scratch.read()) == expected);
}

TEST(Recording, AtItsCapKeepsTheStartAndTheEndAndAccountsForTheRest) {
  ScratchRecording scratch(1 << 20);
  scratch->header().retention.first_window = {Ticks{}, kNever};
  ThreadBuffer& buffer = *scratch->enter_thread(1);
  scratch.add_span(buffer, "first");
  for (int i = 0; i < 200000; ++i) scratch.add_span(buffer, "middle");
  scratch.add_span(buffer, "last");
  const Recording recording = scratch.read();
  Counts counts = count_spans(recording);
  EXPECT_EQ(std::filesystem::file_size(scratch.path()), 1 << 20);
  EXPECT_EQ(counts["first"] + counts["last"], 2);
  EXPECT_EQ(counts["middle"] + recording.info.header.evicted_events, 200000);
  EXPECT_FALSE(recording.evicted.empty());
}

TEST(Recording, CountsWhatDoesNotFit) {
  ScratchRecording scratch(1 << 20);
  // The file has 15 chunks. The journal and the open spans take one each, which leaves 13 for threads.
  for (int i = 0; i < 20; ++i) scratch.add_span(*scratch->enter_thread(1), "op");
  EXPECT_EQ(scratch.read().spans.size(), 13);
  EXPECT_EQ(scratch->header().lost_events, 7);
}

TEST(Recording, AConcurrentReaderSeesAConsistentSnapshot) {
  ScratchRecording scratch;
  std::atomic<int> running = 2;
  const auto write = [&] {
    ThreadBuffer& buffer = *scratch->enter_thread(1);
    for (int i = 0; i < 50000; ++i) {
      OpenSpan* outer = scratch.begin(buffer, "outer");
      scratch.add_span(buffer, "inner");
      buffer.end(*outer, buffer.now());
    }
    --running;
  };
  const std::jthread left(write);
  const std::jthread right(write);
  while (running > 0) {
    const Recording recording = scratch.read();
    Counts counts = count_spans(recording);
    EXPECT_TRUE(recording.notices.empty());
    EXPECT_LE(counts["outer (open)"], 2);
    // Each of the two threads can have finished one inner span whose outer span is not yet stored.
    EXPECT_NEAR(static_cast<double>(counts["inner"]), static_cast<double>(counts["outer"]), 2);
  }
  EXPECT_EQ(count_spans(scratch.read()), (Counts{{"inner", 100000}, {"outer", 100000}}));
}

TEST(Recording, CutShortGivesThePartThatIsWholeAndSaysSo) {
  ScratchRecording scratch;
  ThreadBuffer& buffer = *scratch->enter_thread(1);
  for (int i = 0; i < 100; ++i) scratch.add_span(buffer, "op");
  scratch.die();
  // The events are in the third chunk, after its header and a thread switch.
  std::filesystem::resize_file(scratch.path(), 3 * kChunkBytes + 64 + 8 + 40 * 16 + 5);
  EXPECT_EQ(scratch.read().spans.size(), 40);
  EXPECT_EQ(scratch.read().notices.size(), 1);
  std::filesystem::resize_file(scratch.path(), 100);
  EXPECT_THROW(inspect_recording(scratch.path()), std::runtime_error);
}

TEST(Recording, OfALaterFormatIsRefusedByName) {
  ScratchRecording scratch;
  scratch->header().version = 99;
  try {
    inspect_recording(scratch.path());
    FAIL();
  } catch (const std::runtime_error& error) {
    EXPECT_NE(std::string(error.what()).find(".tprec: the recording has format 99"), std::string::npos);
  }
}

}  // namespace
}  // namespace torchprof
