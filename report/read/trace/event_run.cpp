#include "report/read/trace/event_run.h"

#include <rapidjson/reader.h>

#include <bit>

namespace torchprof {
namespace {

using Bytes [[gnu::vector_size(16)]] = uint8_t;
static_assert(std::endian::native == std::endian::little);

// Finds the first byte that matches `stops`, 16 bytes at a time. `stops` must match the terminating zero.
template <typename Test>
[[gnu::always_inline]] inline char* first_where(char* at, Test stops) {
  for (Bytes bytes;; at += sizeof bytes) {
    std::memcpy(&bytes, at, sizeof bytes);
    const auto [low, high] = std::bit_cast<std::array<uint64_t, 2>>(stops(bytes));
    if (low != 0) return at + std::countr_zero(low) / 8;
    if (high != 0) return at + 8 + std::countr_zero(high) / 8;
  }
}

// Skips the unescaped start of each string, which in-situ parsing need not copy. RapidJSON's own SIMD code is
// not used: it scans bytewise until aligned, which covers most strings here, and accepts some control bytes.
struct SkippingStream : rapidjson::InsituStringStream {
  using rapidjson::InsituStringStream::InsituStringStream;

  char* PutBegin() {
    char* const start = src_;
    if (start[-1] == '"')
      src_ = first_where(start, [](auto bytes) { return (bytes == '"') | (bytes == '\\') | (bytes < ' '); });
    dst_ = src_;
    return start;
  }
};

}  // namespace
}  // namespace torchprof

template <>
struct rapidjson::StreamTraits<torchprof::SkippingStream> : StreamTraits<InsituStringStream> {};

// Skips spaces 16 at a time, since a pretty-printed trace is mostly indentation.
template <>
[[gnu::always_inline]] inline void rapidjson::SkipWhitespace(torchprof::SkippingStream& is) {
  char* at = is.src_;
  while (static_cast<uint8_t>(*at) <= ' ') {
    if (*at == '\n') {
      at = torchprof::first_where(at + 1, [](auto bytes) { return bytes != ' '; });
    } else if (*at == ' ' || *at == '\r' || *at == '\t') {
      ++at;
    } else {
      break;
    }
  }
  is.src_ = at;
}

namespace torchprof {

std::optional<PackedRecords> EventRunParser::parse(std::string_view text) {
  // The margin avoids 4K aliasing, which makes the copy several times slower on some processors.
  constexpr size_t kMargin = 64;
  copy_.assign(kMargin - 1, ' ').append("[").append(text).append("]").append(sizeof(Bytes), '\0');
  flattener_.restart_in_events(is_ascii(text) && text.find('\\') == std::string_view::npos);
  SkippingStream stream(&copy_[kMargin - 1]);
  constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag |
                              rapidjson::kParseTrailingCommasFlag;
  // RapidJSON stops at a zero byte, so also check that it consumed all the text.
  if (rapidjson::Reader().Parse<kFlags>(stream, flattener_).IsError() || stream.Tell() != text.size() + 2 ||
      flattener_.faults != TextFaults())
    return std::nullopt;
  return flattener_.take();
}

}  // namespace torchprof
