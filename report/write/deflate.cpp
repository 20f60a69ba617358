#include "report/write/deflate.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "report/write/huffman.h"

namespace torchprof {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kWindow = 32768;
constexpr size_t kLongestCopy = 258;
constexpr size_t kEndOfBlock = 256;
constexpr size_t kLiteralsAndLengths = 286;
constexpr size_t kDistances = 30;

// A repeat is found by its first 8 bytes. But every event has the same keys, so a second index, of longer
// runs, finds the event that is most like this one.
constexpr size_t kLongRun = 32;
constexpr int kIndexBits = 13;

uint64_t word_at(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;

size_t short_hash(const char* bytes) { return word_at(bytes) * kMixer >> (64 - kIndexBits); }

size_t long_hash(const char* bytes) {
  uint64_t sum = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < kLongRun; i += 8) sum = std::rotl(sum, 5) + word_at(bytes + i);
  return sum * kMixer >> (64 - kIndexBits);
}

// Reads up to 15 bytes past `most`.
size_t common_length(const char* a, const char* b, size_t most) {
  for (size_t length = 0; length < most; length += 16) {
    const uint64_t low = word_at(a + length) ^ word_at(b + length);
    const uint64_t high = word_at(a + length + 8) ^ word_at(b + length + 8);
    if ((low | high) != 0)
      return std::min(length + (low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high)) / 8, most);
  }
  return most;
}

// A copy of earlier text, after some literal bytes.
struct Repeat {
  uint32_t literals = 0;
  uint16_t length = 0;
  uint16_t distance = 0;
};

std::vector<Repeat> find_repeats(std::string_view text) {
  std::vector<Repeat> repeats;
  repeats.reserve(text.size() / 32);
  std::vector<uint32_t> by_short_run(1 << kIndexBits);
  std::vector<uint32_t> by_long_run(1 << kIndexBits);
  const char* bytes = text.data();
  size_t covered = 0;
  for (size_t at = 1; at + kLongRun <= text.size();) {
    // One test, not two: whether the second would be reached is too hard to predict.
    const auto starts_alike = [&](size_t earlier) {
      return ((word_at(bytes + earlier) ^ word_at(bytes + at)) | (at - earlier) / kWindow) == 0;
    };
    size_t from = std::exchange(by_short_run[short_hash(bytes + at)], static_cast<uint32_t>(at));
    if (!starts_alike(from)) {
      ++at;
      continue;
    }
    const size_t likelier = std::exchange(by_long_run[long_hash(bytes + at)], static_cast<uint32_t>(at));
    if (starts_alike(likelier)) from = likelier;
    size_t length = common_length(bytes + from, bytes + at, std::min(kLongestCopy, text.size() - at - 16));
    for (; at > covered && from > 0 && length < kLongestCopy && bytes[at - 1] == bytes[from - 1]; ++length) {
      --at;
      --from;
    }
    repeats.push_back({static_cast<uint32_t>(at - covered), static_cast<uint16_t>(length),
                       static_cast<uint16_t>(at - from)});
    covered = at += length;
  }
  return repeats;
}

// A length or a distance is a symbol for its range, and extra bits for its place in that.
struct Ranged {
  uint32_t symbol = 0;
  uint32_t extra = 0;
  uint32_t extra_bits = 0;
};

// Ranges double in width after every `1 << group_bits` symbols.
Ranged ranged(uint32_t value, uint32_t group_bits) {
  const uint32_t extra_bits = std::bit_width(value >> group_bits | 1) - 1;
  return {(extra_bits << group_bits) + (value >> extra_bits), value & ((1U << extra_bits) - 1), extra_bits};
}

Ranged length_of(const Repeat& repeat) {
  if (repeat.length == kLongestCopy) return {kLiteralsAndLengths - 1};
  Ranged length = ranged(repeat.length - 3U, 2);
  length.symbol += kEndOfBlock + 1;
  return length;
}

Ranged distance_of(const Repeat& repeat) { return ranged(repeat.distance - 1U, 1); }

// Writes up to 7 bytes past its end.
class BitWriter {
 public:
  explicit BitWriter(char* start) : next_(start) {}

  void put(uint64_t bits, uint32_t count) {
    pending_ |= bits << pending_count_;
    pending_count_ += count;
    std::memcpy(next_, &pending_, sizeof pending_);
    next_ += pending_count_ / 8;
    pending_ >>= pending_count_ & ~7U;
    pending_count_ %= 8;
  }
  void put(Code code) { put(code.bits, code.length); }
  void put(Code code, const Ranged& value) {
    put(code.bits | uint64_t{value.extra} << code.length, code.length + value.extra_bits);
  }
  void fill_byte() { put(0, (8 - pending_count_) % 8); }
  [[nodiscard]] const char* end() const { return next_; }

 private:
  char* next_;
  uint64_t pending_ = 0;
  uint32_t pending_count_ = 0;
};

template <typename Literal, typename Copy>
void each_symbol(std::string_view text, const std::vector<Repeat>& repeats, Literal literal, Copy copy) {
  const char* next = text.data();
  for (const Repeat& repeat : repeats) {
    for (const char* end = next + repeat.literals; next != end; ++next) literal(static_cast<uint8_t>(*next));
    copy(length_of(repeat), distance_of(repeat));
    next += repeat.length;
  }
  for (; next != text.data() + text.size(); ++next) literal(static_cast<uint8_t>(*next));
}

constexpr size_t kMostFramingBytes = 200;

// The codes' lengths are themselves sent in a code. Ours is the plain one: four bits each, and no runs.
BitWriter start_block(char* start, const std::vector<Code>& codes, const std::vector<Code>& distance_codes) {
  constexpr uint32_t kRunSymbols = 3;
  constexpr uint32_t kLengthSymbols = 16;
  BitWriter out(start);
  out.put(0b100, 3);  // not final, and with its own codes
  out.put(kLiteralsAndLengths - 257, 5);
  out.put(kDistances - 1, 5);
  out.put(kRunSymbols + kLengthSymbols - 4, 4);
  for (uint32_t i = 0; i < kRunSymbols + kLengthSymbols; ++i) out.put(i < kRunSymbols ? 0 : 4, 3);
  const std::vector<Code> length_codes = huffman_codes(std::vector<uint32_t>(kLengthSymbols, 1));
  for (const Code& code : codes) out.put(length_codes[code.length]);
  for (const Code& code : distance_codes) out.put(length_codes[code.length]);
  return out;
}

}  // namespace

std::string deflate_part(std::string_view text) {
  const std::vector<Repeat> repeats = find_repeats(text);
  std::array<uint32_t, kLiteralsAndLengths> counts{};
  std::array<uint32_t, kDistances> distance_counts{};
  size_t bits = 0;
  counts[kEndOfBlock] = 1;
  each_symbol(
      text, repeats, [&](uint8_t byte) { ++counts[byte]; },
      [&](const Ranged& length, const Ranged& distance) {
        ++counts[length.symbol];
        ++distance_counts[distance.symbol];
        bits += length.extra_bits + distance.extra_bits;
      });
  const std::vector<Code> codes = huffman_codes(counts);
  const std::vector<Code> distance_codes = huffman_codes(distance_counts);
  for (size_t i = 0; i < counts.size(); ++i) bits += size_t{counts[i]} * codes[i].length;
  for (size_t i = 0; i < distance_counts.size(); ++i)
    bits += size_t{distance_counts[i]} * distance_codes[i].length;

  std::string deflated(bits / 8 + kMostFramingBytes, '\0');
  BitWriter out = start_block(deflated.data(), codes, distance_codes);
  each_symbol(
      text, repeats, [&, table = codes.data()](uint8_t byte) { out.put(table[byte]); },
      [&](const Ranged& length, const Ranged& distance) {
        out.put(codes[length.symbol], length);
        out.put(distance_codes[distance.symbol], distance);
      });
  out.put(codes[kEndOfBlock]);
  // An empty stored block, since one of those starts its data on a byte.
  out.put(0, 3);
  out.fill_byte();
  out.put(0xffff0000, 32);
  deflated.resize(out.end() - deflated.data());
  return deflated;
}

}  // namespace torchprof
