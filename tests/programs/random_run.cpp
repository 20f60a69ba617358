// Usage: random_run FOLDER SEED. Writes a recording there, and prints what it holds, with times in
// nanoseconds since the Unix epoch and names in hexadecimal.
#include "tests/unit/random_run.h"

#include <cinttypes>
#include <cstdio>

int main(int count, char** arguments) {
  using namespace torchprof;
  const auto recording = std::make_unique<RecordingWriter>();
  const auto seed = count == 3 ? parse_number<uint64_t>(arguments[2]) : std::nullopt;
  if (!seed || recording->create(arguments[1], {64 << 20}, ClockKind::kMonotonic, kSyntheticOrigin) != 0)
    return 1;
  const WrittenRun run = write_random_run(*recording, *seed, *seed < 2 ? 6000 : 200, *seed % 2 == 0);
  const auto time = [&](Ticks ticks) {
    return kSyntheticOrigin.unix_time.count() + (std::min(ticks, run.end) - kSyntheticOrigin.ticks);
  };
  for (const auto& [begin, end] : run.windows)
    std::printf("window %" PRId64 " %" PRId64 "\n", time(begin), time(end));
  for (const WrittenThread& thread : run.threads) {
    for (const WrittenSpan& span : thread.spans) {
      std::printf("span ");
      for (const char byte : span.name) std::printf("%02x", static_cast<uint8_t>(byte));
      std::printf(" %d %d %" PRId64 " %" PRId64 " %d %" PRId64, span.kind == SpanKind::kRange, thread.tid,
                  time(span.start.begin), time(span.end), span.end == kNever, span.start.sequence_number);
      for (const int64_t size : span.sizes) std::printf(" %" PRId64, size);
      std::printf("\n");
    }
  }
}
