#include "report/read/trace/json_repair.h"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <utility>

namespace torchprof {
namespace {

constexpr size_t kLookAhead = 256;

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

std::string_view after_spaces(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  return text;
}

// Kineto does not escape quotes in names, so only the text after a quote shows whether it ends the string.
bool may_follow_string(std::string_view text) {
  text = after_spaces(text);
  if (text.empty() || text.front() == 0) return true;
  const char mark = text.front();
  text = after_spaces(text.substr(1));
  const auto next_is_one_of = [&](const char* set) {
    return text.empty() || strchr(set, text.front()) != nullptr;
  };
  if (mark == '}' || mark == ']') return next_is_one_of(",}]{[");
  return (mark == ',' || mark == ':') && next_is_one_of("\"{}[],-0123456789tfniIN");
}

// The code of the \uXXXX that `text` starts with, or -1.
int escaped_code(std::string_view text) {
  uint16_t code = 0;
  const bool valid = text.size() >= 6 && text.starts_with("\\u") &&
                     std::from_chars(&text[2], text.data() + 6, code, 16).ptr == text.data() + 6;
  return valid ? code : -1;
}

// The length of the escape sequence at the start of `text`, or 0 if the backslash starts no valid escape.
size_t escape_length(std::string_view text) {
  if (text.size() >= 2 && std::string_view("\"\\/bfnrt").find(text[1]) != std::string_view::npos) return 2;
  const int code = escaped_code(text);
  if (code < 0xd800 || code > 0xdfff) return code < 0 ? 0 : 6;
  const int second = escaped_code(text.substr(6));
  return code < 0xdc00 && second >= 0xdc00 && second <= 0xdfff ? 12 : 0;
}

}  // namespace

const std::string& JsonRepair::repair(std::string_view more, bool flush) {
  text_.clear();
  std::string_view rest = raw_.append(more);
  while (rest.size() > (flush ? 0 : kLookAhead))
    rest.remove_prefix(in_string_ ? repair_in_string(rest) : repair_between_strings(rest));
  raw_.erase(0, raw_.size() - rest.size());
  return text_;
}

size_t JsonRepair::repair_in_string(std::string_view rest) {
  size_t length = 0;
  const auto is_plain = [](char c) { return c != '"' && c != '\\' && static_cast<uint8_t>(c) >= 0x20; };
  while (length < rest.size() && is_plain(rest[length])) ++length;
  if (length == 0 && rest[0] == '\\') length = escape_length(rest);
  if (length == 0 && rest[0] == '"' && may_follow_string(rest.substr(1, kLookAhead - 1))) {
    in_string_ = false;
    length = 1;
  }
  text_.append(rest.substr(0, length));
  if (length == 0) replace_with(fmt::format("\\u{:04x}", static_cast<uint8_t>(rest[0])));
  return std::max<size_t>(length, 1);
}

size_t JsonRepair::repair_between_strings(std::string_view rest) {
  const char first = rest[0];
  // A file system may leave zero bytes at the end of a file whose writer was killed.
  if (is_space(first) || first == 0) {
    text_ += ' ';
    return 1;
  }
  if (std::exchange(wants_value_, first == ':')) {
    if (first == ',' || first == '}') replace_with("null");
    for (const std::string_view word : {"inf", "-inf", "nan", "-nan", "Infinity", "-Infinity", "NaN"}) {
      if (first != word[0] || !rest.starts_with(word)) continue;
      text_ += "null";
      return word.size();
    }
  }
  in_string_ = first == '"';
  text_ += first;
  return 1;
}

void JsonRepair::replace_with(std::string_view text) {
  text_ += text;
  repaired_ = true;
}

}  // namespace torchprof
