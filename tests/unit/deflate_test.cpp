#include "report/write/trace/deflate.h"

#include <gtest/gtest.h>
#define ZLIB_CONST
#include <zlib.h>

#include <random>

namespace torchprof {
namespace {

using namespace std::string_view_literals;

// Decompresses concatenated parts. A final block inside `parts` would leave input unread, and fail the test.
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

std::string noise(size_t size) {
  std::mt19937 random(size);
  std::string text(size, '\0');
  for (char& byte : text) byte = static_cast<char>(random());
  return text;
}

// Each test runs with the compressor that the build chose, and with zlib, the fallback when ISA-L is missing.
class Deflate : public testing::TestWithParam<std::string_view> {
 protected:
  static DeflatedPart part_of(std::string_view text) {
    return GetParam() == "zlib" ? deflate_part_with_zlib(text) : deflate_part(text);
  }
};
INSTANTIATE_TEST_SUITE_P(With, Deflate, testing::Values("chosen", "zlib"),
                         [](const auto& test) { return std::string(test.param); });

TEST_P(Deflate, PartsOfAnySizeAndContentCanBeJoined) {
  std::string text;
  std::string parts;
  for (const size_t size : {0, 1, 2, 3, 4, 7, 8, 9, 17, 258, 259, 300, 4096, 65535, 65536, 300'000}) {
    // ISA-L has separate code paths for text that starts with zeros, and for incompressible text.
    for (const std::string& piece : {std::string(size, 'a'), std::string(size, '\0'), noise(size),
                                     std::string(size, '\0') + noise(size), noise(size) + noise(size)}) {
      text += piece;
      parts += part_of(piece).bytes;
    }
  }
  EXPECT_TRUE(inflated(parts, text.size()) == text);
}

TEST_P(Deflate, ShrinksEventsToAFifth) {
  std::string text;
  for (int i = 0; i < 10'000; ++i)
    text += R"({"ph":"X","cat":"cpu_op","name":"aten::mm","ts":)" + std::to_string(37 * i) + "},\n";
  const std::string bytes = part_of(text).bytes;
  EXPECT_LT(bytes.size(), text.size() / 5);
  EXPECT_TRUE(inflated(bytes, text.size()) == text);
}

TEST_P(Deflate, GivesTheStandardCheckValueOfCrc32) {
  const DeflatedPart part = part_of("123456789");
  EXPECT_EQ(part.checksum, 0xCBF43926);
  EXPECT_EQ(part.length, 9);
}

}  // namespace
}  // namespace torchprof
