#include "collector/sampling/sample_log.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "collector/reader/recording_reader.h"

namespace torchprof {
namespace {

constexpr int64_t kMs = 1'000'000;

// A tick is a nanosecond. Each step has ten samples, on lines that are drawn from 200.
TEST(SampleLog, ALongRunFitsASmallFileAndALateStallKeepsItsLine) {
  constexpr int64_t kSteps = 20'000;
  constexpr int64_t kStalled = 18'000;
  constexpr int kStallLine = 999;
  std::string folder = testing::TempDir() + "torchprof-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  StackTree stacks;
  SampleLog log(stacks);
  const Anchor origin = take_anchor(ClockKind::kMonotonic);
  ASSERT_EQ(log.create(folder, {2 << 20}, ClockKind::kMonotonic, origin), 0);
  const ClockLine clock({}, {});
  const FunctionId function = stacks.function("train.py", "main").value();
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
  Ticks now = origin.ticks;
  TickInterval stall{};
  const auto sample = [&](int64_t step, int line) {
    log.advance(now, step + 1, false, clock);
    log.add(ThreadSample{7, stacks.call(StackNode::kRoot, function, line).value(), 0, {now, now + 10 * kMs}});
    now = now + 10 * kMs;
  };
  for (int64_t step = 0; step < kSteps; ++step) {
    for (int i = 0; i < 10; ++i) sample(step, 1 + static_cast<int>(random() % 200));
    if (step != kStalled) continue;
    stall = {now, now + 300 * kMs};
    for (int i = 0; i < 30; ++i) sample(step, kStallLine);
  }
  log.flush();
  const std::filesystem::path path = log.pool().file().path();
  log.pool().file().unmap();

  const Recording recording = read_outline(inspect_recording(path).value());
  EXPECT_LE(std::filesystem::file_size(path), 2 << 20);
  EXPECT_EQ(recording.info.header.lost_events, 0);
  int64_t total = 0;
  std::vector<SampleRecord> stalls;
  for (const SampleRecord& record : recording.samples) {
    if (record.head.tag != Tag::kSample) continue;
    total += record.ticks;
    if (recording.frames.at(StackId{record.head.value}).head.value == kStallLine) stalls.push_back(record);
  }
  EXPECT_EQ(total, now - origin.ticks);
  ASSERT_EQ(stalls.size(), 1);
  EXPECT_EQ(stalls[0].head.flags & kBackground, 0);
  EXPECT_EQ(std::pair(stalls[0].time.begin, stalls[0].time.end), std::pair(stall.begin, stall.end));
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace torchprof
