#include "report/write/deflate.h"

#include <gtest/gtest.h>
#define ZLIB_CONST
#include <zlib.h>

#include <random>

#include "report/write/huffman.h"

namespace torchprof {
namespace {

using namespace std::string_view_literals;

// zlib refuses a code that is incomplete, and a distance that reaches too far.
std::string inflated(std::string parts, size_t size) {
  parts += "\x03\0"sv;  // an empty final block
  std::string text(size + 1, '\0');
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(parts.data()),
                  .avail_in = static_cast<uInt>(parts.size()),
                  .next_out = reinterpret_cast<Bytef*>(text.data()),
                  .avail_out = static_cast<uInt>(text.size())};
  EXPECT_EQ(inflateInit2(&stream, -MAX_WBITS), Z_OK);
  EXPECT_EQ(inflate(&stream, Z_FINISH), Z_STREAM_END);
  EXPECT_EQ(stream.avail_in, 0);
  text.resize(stream.total_out);
  inflateEnd(&stream);
  return text;
}

// Returns the deflated size. The copy has no spare byte, so that a sanitizer sees any read past its end.
size_t expect_round_trip(const std::string& text) {
  const std::vector<char> exact(text.begin(), text.end());
  const std::string part = deflate_part({exact.data(), exact.size()});
  EXPECT_TRUE(inflated(part, text.size()) == text) << text.size() << " bytes";
  return part.size();
}

std::string noise(size_t size, unsigned seed) {
  std::mt19937 random(seed);
  std::string text(size, '\0');
  for (char& byte : text) byte = static_cast<char>(random());
  return text;
}

TEST(Deflate, KeepsTextOfEverySmallSize) {
  for (unsigned size = 0; size < 320; size += size < 64 ? 1 : 5) {
    expect_round_trip(std::string(size, 'a'));
    expect_round_trip(noise(size, size));
  }
}

TEST(Deflate, KeepsRepeatsOfEveryLength) {
  std::string text;
  for (unsigned length = 1; length < 300; ++length)
    text += noise(length, length) + "<" + noise(length, length) + ">";
  EXPECT_LT(expect_round_trip(text), text.size() * 3 / 5);
}

TEST(Deflate, KeepsRepeatsAtTheEdgesOfEveryRangeOfDistances) {
  std::string text;
  for (unsigned power = 2; power <= 32768; power *= 2) {
    for (const unsigned distance : {power - 1, power, power + 1, power * 3 / 2, power * 3 / 2 + 1}) {
      std::string period = noise(std::min(distance, 40U), distance);
      period.resize(distance, ' ');
      text += period;
      for (unsigned i = 0; i < 40; ++i) text += period[i % distance];
    }
  }
  expect_round_trip(text);
}

TEST(Deflate, HardlyEnlargesNoise) { EXPECT_LT(expect_round_trip(noise(100'000, 1)), 100'500); }

TEST(Deflate, PartsCanBeJoined) {
  const std::string first = noise(77, 1) + noise(77, 1);
  const std::string second(1000, 'b');
  EXPECT_EQ(inflated(deflate_part(first) + deflate_part("") + deflate_part(second), 1154), first + second);
}

TEST(Huffman, GivesTheCodesOfTheStandardsExample) {
  const std::vector<Code> codes = huffman_codes(std::vector<uint32_t>{2, 4, 1, 1});
  std::vector<std::string> sent;
  for (const Code& code : codes) {
    sent.emplace_back();
    for (int bit = 0; bit < code.length; ++bit) sent.back() += (code.bits >> bit & 1) != 0 ? '1' : '0';
  }
  EXPECT_EQ(sent, (std::vector<std::string>{"10", "0", "110", "111"}));
}

TEST(Huffman, StaysCompleteAndWithinFifteenBitsForTheMostUnevenCounts) {
  std::vector<uint32_t> fibonacci = {1, 1};
  while (fibonacci.size() < 40) fibonacci.push_back(fibonacci.end()[-1] + fibonacci.end()[-2]);
  int filled = 0;
  for (const Code& code : huffman_codes(fibonacci)) {
    ASSERT_GE(code.length, 1);
    ASSERT_LE(code.length, 15);
    filled += 1 << (15 - code.length);
  }
  EXPECT_EQ(filled, 1 << 15);
}

}  // namespace
}  // namespace torchprof
