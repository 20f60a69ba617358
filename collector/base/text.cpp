#include "collector/base/text.h"

namespace torchprof {
namespace {

// The length of the valid UTF-8 sequence at the front of `text`, or 0.
size_t sequence_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return 1;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (lead < 0xc0 || lead > 0xf4 || text.size() < length) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<uint8_t>(text[i]);
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3fU);
  }
  constexpr std::array<uint32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < kSmallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

std::string path_in(std::string_view folder, std::string_view name) {
  return std::string(folder).append(folder.ends_with('/') ? "" : "/").append(name);
}

std::string_view flag_value(std::span<const std::string> words, const Spellings& flags) {
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    for (const std::string_view flag : flags) {
      if (flag.empty() || !word.starts_with(flag)) continue;
      if (word == flag && i + 1 < words.size()) return words[i + 1];
      if (word.substr(flag.size()).starts_with('=')) return word.substr(flag.size() + 1);
    }
  }
  return {};
}

std::string hexadecimal(uint64_t value) {
  std::string digits(16, '0');
  for (size_t i = digits.size(); value != 0; value >>= 4) digits[--i] = "0123456789abcdef"[value & 15];
  return digits;
}

std::string valid_utf8(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const size_t length = sequence_length(text);
    result += length == 0 ? "\uFFFD" : text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string printable(std::string_view text) {
  const std::string valid = valid_utf8(text);
  std::string result;
  for (size_t i = 0; i < valid.size(); ++i) {
    auto code = static_cast<uint8_t>(valid[i]);
    const bool c1_control = code == 0xc2 && static_cast<uint8_t>(valid[i + 1]) < 0xa0;
    if (c1_control) code = static_cast<uint8_t>(valid[++i]);
    if (c1_control || code < 0x20 || code == 0x7f) {
      result += code == '\n' ? "\\n" : code == '\t' ? "\\t" : "\\x" + hexadecimal(code).substr(14);
    } else {
      result += valid[i];
    }
  }
  return result;
}

std::string truncated(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  size_t size = max_bytes;
  while (size > max_bytes - 3 && (text[size] & 0xc0) == 0x80) --size;
  return std::string(text.substr(0, size)).append(kTruncationMark);
}

}  // namespace torchprof
