#include "collector/reader/open_file.h"
#include "tests/unit/random_run.h"
#include "tests/unit/scratch_recording.h"

namespace torchprof {
namespace {

bool is_same(const Recording& recording, const RecordedSpan& got, const WrittenSpan& written) {
  const RecordedName& name = recording.names.at(got.start.name);
  const SpanStart& a = got.start;
  const SpanStart& b = written.start;
  if (a.inputs != InputsId::kNone && got.end != kNever) {
    const std::vector<int64_t>& words = recording.inputs.at(a.inputs);
    if (!std::equal(words.begin() + 1, words.end(), written.sizes.begin(), written.sizes.end())) return false;
  }
  return name.text == written.name && name.kind == written.kind && a.begin == b.begin &&
         got.end == written.end && a.thread == b.thread && a.sequence_number == b.sequence_number &&
         a.forward_thread == b.forward_thread && a.stack == b.stack && a.inputs == b.inputs &&
         a.cpu_time == b.cpu_time && !got.ended_elsewhere;
}

// Checks that the recording holds a prefix of each thread's finished spans, and a prefix of the windows.
// Returns the number of spans and windows that are missing.
size_t expect_a_prefix(const Recording& recording, const WrittenRun& run) {
  size_t written = run.windows.size();
  size_t matched = 0;
  for (const WrittenThread& thread : run.threads) {
    written += thread.spans.size();
    size_t next = 0;
    for (const RecordedSpan& span : recording.spans) {
      if (recording.threads.at(span.start.thread).tid != thread.tid) continue;
      const auto same = [&](const WrittenSpan& each) { return is_same(recording, span, each); };
      matched += span.end == kNever ? std::any_of(thread.spans.rbegin(), thread.spans.rend(), same)
                                    : same(thread.spans.at(next++));
    }
  }
  EXPECT_EQ(matched, recording.spans.size());
  for (size_t i = 0; i < recording.windows.size(); ++i) {
    const TickInterval& window = recording.windows[i].time;
    EXPECT_TRUE(window.begin == run.windows.at(i).begin && window.end == run.windows.at(i).end);
  }
  return written - matched - recording.windows.size();
}

struct RandomRecording {
  RandomRecording(uint64_t seed, size_t max_spans)
      : run(write_random_run(*scratch.operator->(), seed, max_spans, seed % 2 == 0)) {
    scratch.die();
  }

  void expect_a_prefix_if_cut_at(size_t size) const {
    SCOPED_TRACE(size);
    std::filesystem::resize_file(scratch.path(), size);
    if (size == 0) {
      EXPECT_FALSE(inspect_recording(scratch.path()));
      return;
    }
    try {
      const Recording recording = scratch.read();
      if (expect_a_prefix(recording, run) == 0) return;
      ASSERT_EQ(recording.notices.size(), 1);
      EXPECT_NE(recording.notices[0].find(".tprec is cut short"), std::string::npos);
    } catch (const std::runtime_error& error) {
      EXPECT_LT(size, sizeof(FileHeader));
      EXPECT_EQ(error.what(), scratch.path().string() + ": the recording is cut short inside its header");
    }
  }

  ScratchRecording scratch{64 << 20, ClockKind::kMonotonic, kSyntheticOrigin};
  WrittenRun run;
};

TEST(RandomSpanTrees, ComeBackExactlyFromTheRecording) {
  for (uint64_t seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const RandomRecording random(seed, seed < 4 ? 6000 : 200);
    const Recording recording = random.scratch.read();
    EXPECT_EQ(expect_a_prefix(recording, random.run), 0);
    EXPECT_TRUE(recording.notices.empty() && recording.evicted.empty());
  }
}

TEST(RandomSpanTrees, CutAtAnyByteGiveAPrefixOrAClearError) {
  const RandomRecording random(2, 12);
  // Cuts the file at every byte that a chunk uses, and at a sample of the unused bytes after them.
  std::vector<size_t> used = {sizeof(FileHeader)};
  const OpenFile file(random.scratch.path(), O_RDONLY);
  for (ChunkHeader chunk{}; file.read_at(used.size() * kChunkBytes, &chunk, sizeof chunk) != 0;)
    used.push_back(sizeof chunk + chunk.used);
  for (size_t size = used.size() * kChunkBytes; size-- > 0 && !HasFailure();) {
    if (size % kChunkBytes <= used[size / kChunkBytes] || size % 4099 == 0)
      random.expect_a_prefix_if_cut_at(size);
  }
}

TEST(RandomSpanTrees, OfManyChunksCutAnywhereGiveAPrefix) {
  for (uint64_t seed = 0; seed < 2; ++seed) {
    const RandomRecording random(seed, 3000);
    std::mt19937_64 cuts(seed);
    for (size_t size = std::filesystem::file_size(random.scratch.path());
         size > kChunkBytes && !HasFailure();)
      random.expect_a_prefix_if_cut_at(size -= cuts() % kChunkBytes);
  }
}

}  // namespace
}  // namespace torchprof
