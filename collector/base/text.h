// String functions that are safe inside the profiled program: they use no locale, streams or exceptions.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace torchprof {

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string lower_case(std::string_view text);
std::string_view base_name(std::string_view path);
std::string_view folder_of(std::string_view path);
std::string path_in(std::string_view folder, std::string_view name);
std::string hexadecimal(uint64_t value);

using Spellings = std::array<std::string_view, 2>;
// Returns a flag's value in a command, written `--flag value` or `--flag=value`. Empty if the flag is absent.
std::string_view flag_value(std::span<const std::string> words, const Spellings& flags);

// Replaces each byte that is not part of valid UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view text);
// Returns valid UTF-8 on one line, with control characters escaped so that a terminal cannot act on them.
std::string printable(std::string_view text);

constexpr std::string_view kTruncationMark = "… (truncated)";
// Cuts text longer than `max_bytes` at a character boundary, and appends kTruncationMark.
std::string truncated(std::string_view text, size_t max_bytes);

template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

inline uint64_t hash_text(std::string_view text, uint64_t seed = 0) {
  uint64_t hash = seed + text.size();
  const auto mix = [&hash](uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  };
  const auto word_at = [text](size_t offset) {
    uint64_t word = 0;
    std::memcpy(&word, text.data() + offset, sizeof word);
    return word;
  };
  if (text.size() < 8) {
    uint64_t word = 0;
    for (const char c : text) word = word << 8 | static_cast<uint8_t>(c);
    mix(word << 8);
    return hash;
  }
  for (size_t offset = 0; offset + 8 < text.size(); offset += 8) mix(word_at(offset));
  mix(word_at(text.size() - 8));
  return hash;
}

// Fixed-size text fields end at their first zero byte, or fill the field.
template <size_t N>
void set_field(std::array<char, N>& field, std::string_view text) {
  field = {};
  std::copy_n(text.begin(), std::min(text.size(), N), field.begin());
}

template <size_t N>
std::string field_text(const std::array<char, N>& field) {
  return {field.data(), strnlen(field.data(), N)};
}

}  // namespace torchprof
