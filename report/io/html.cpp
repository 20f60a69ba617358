#include "report/io/html.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>

namespace torchprof {
namespace {

std::string replace_characters(std::string_view text, const std::map<char, std::string_view>& replacements) {
  std::array<std::string_view, 256> by_byte;
  for (const auto& [character, replacement] : replacements)
    by_byte[static_cast<uint8_t>(character)] = replacement;
  const auto replacement_of = [&](char character) { return by_byte[static_cast<uint8_t>(character)]; };
  std::string result;
  while (true) {
    const size_t plain =
        std::ranges::find_if_not(text, &std::string_view::empty, replacement_of) - text.begin();
    result += text.substr(0, plain);
    if (plain == text.size()) return result;
    result += replacement_of(text[plain]);
    text.remove_prefix(plain + 1);
  }
}

}  // namespace

std::string html_text(std::string_view text) {
  return replace_characters(text, {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}});
}

// Inside a script element, only '<' can close the element or start a comment.
std::string script_data(std::string_view json) { return replace_characters(json, {{'<', "\\u003c"}}); }

}  // namespace torchprof
