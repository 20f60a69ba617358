#include <gtest/gtest.h>

#include <random>

#include "report/prepare/nesting.h"

namespace torchprof {
namespace {

// Adds a random tree of spans, in order of their end. Many spans share a start time, or both times.
void add_tree(Interval time, std::mt19937& random, int depth, std::vector<Span>& spans) {
  for (Nanos next = time.start; depth > 0 && next < time.end && random() % 5 != 0;) {
    const Nanos start = std::min(next + Nanos(random() % 2), time.end - Nanos(1));
    next = std::min(start + Nanos(1 + random() % (1U << depth)), time.end);
    add_tree({start, next}, random, depth - 1, spans);
  }
  spans.push_back({time});
}

TEST(SpanOrder, IsThatOfAPlainSortHoweverTheSpansAreListed) {
  Names names;
  names.intern("aten::add", SpanKind::kOperator);
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    std::vector<Span> spans;
    add_tree({Nanos(0), Nanos(1000)}, random, 7, spans);
    // Seeds cycle through three orders: as recorded, with the last five shuffled like a killed job's open
    // spans, and fully shuffled.
    const size_t disturbed = seed % 3 == 0   ? 0
                             : seed % 3 == 1 ? std::min<size_t>(spans.size(), 5)
                                             : spans.size();
    std::shuffle(spans.end() - static_cast<ptrdiff_t>(disturbed), spans.end(), random);
    for (size_t i = 0; i < spans.size(); ++i) spans[i].sequence_number = static_cast<int64_t>(i);
    Process process;
    process.tracks.push_back({.spans = spans});
    nest_spans(process, names);

    std::ranges::sort(
        spans, {}, [](const Span& span) { return std::tuple(span.start, -span.end, -span.sequence_number); });
    ASSERT_EQ(process.tracks.size(), 1) << "seed " << seed;
    EXPECT_TRUE(std::ranges::equal(process.tracks[0].spans, spans, {}, &Span::sequence_number,
                                   &Span::sequence_number))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace torchprof
