#include "collector/base/secrets.h"

#include "collector/base/secret_literals.h"
#include "collector/base/secret_names.h"
#include "collector/base/text.h"

namespace torchprof {
namespace {

constexpr size_t kNotFound = std::string_view::npos;
constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::string_view kQuotes = "'\"";
constexpr std::string_view kOperators = ";&|()<>`";
constexpr size_t kMaxNameLength = 200;
constexpr int kMaxCommandDepth = 8;
// Prefixes of well-known API tokens. They identify a token with no telling name, as after an option like -k.
constexpr auto kTokenPrefixes = std::to_array<std::string_view>(
    {"hf_", "sk-", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "AKIA", "ASIA"});
constexpr size_t kMinRandomPartLength = 16;

// One flag per byte of a text, set if the byte must be hidden.
using Mask = std::vector<bool>;

void hide(Mask& mask, size_t begin, size_t end) {
  for (size_t i = begin; i < std::min(end, mask.size()); ++i) mask[i] = true;
}

std::string masked(std::string_view text, const Mask& mask) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!mask[i]) {
      result += text[i];
    } else if (i == 0 || !mask[i - 1]) {
      result += "***";
    }
  }
  return result;
}

bool is_among(char c, std::string_view set) { return set.find(c) != kNotFound; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_alphanumeric(char c) { return is_digit(c) || is_upper(c) || is_lower(c); }
bool is_in_name(char c) { return is_alphanumeric(c) || is_among(c, "_-."); }

size_t first_of(std::string_view text, std::string_view set, size_t from) {
  return std::min(text.find_first_of(set, from), text.size());
}

// A boolean or null value, as in --use-auth-token=true, reveals nothing and is left visible.
bool is_switch(std::string_view value) {
  const std::string word = lower_case(value.substr(0, 6));
  return word == "true" || word == "false" || word == "none" || word == "null";
}

// Hides a URL's user name too, since it may be a token. Pasted passwords often contain unescaped / and @.
void hide_urls(std::string_view text, Mask& mask) {
  for (size_t at = text.find("://"); at != kNotFound; at = text.find("://", at + 1)) {
    std::string_view url = text.substr(at + 3);
    url = url.substr(0, url.find("://"));
    url = url.substr(0, url.find_first_of(kSpaces));
    const std::string_view authority = url.substr(0, url.find('/'));
    const size_t colon = authority.rfind(':');
    const bool has_user = authority.find('@') != kNotFound;
    const bool is_port = colon != kNotFound && std::ranges::all_of(authority.substr(colon + 1), is_digit);
    const bool has_password =
        has_user ? authority.find(':') < authority.rfind('@') : colon != kNotFound && !is_port;
    // Outside HTTP, a user with no password is a login or a container: ssh://git@host, abfs://data@account.
    const bool is_http = text.substr(0, at).ends_with("http") || text.substr(0, at).ends_with("https");
    const size_t end = has_password ? url.rfind('@') : is_http ? authority.rfind('@') : kNotFound;
    if (end != kNotFound) hide(mask, at + 3, at + 3 + end);
  }
}

void hide_known_tokens(std::string_view text, Mask& mask) {
  for (const std::string_view prefix : kTokenPrefixes) {
    for (size_t at = text.find(prefix), end = 0; at != kNotFound; at = text.find(prefix, end)) {
      end = at + prefix.size();
      if (at > 0 && is_alphanumeric(text[at - 1])) continue;
      bool random = false;  // false for an identifier such as hf_text_classification_pipeline
      bool mixed = false;
      for (size_t run = 0; end < text.size() && is_in_name(text[end]) && text[end] != '.'; ++end) {
        run = is_alphanumeric(text[end]) ? run + 1 : 0;
        mixed = run > 0 && (mixed || is_digit(text[end]) || is_upper(text[end]));
        random |= mixed && run >= kMinRandomPartLength;
      }
      if (random) hide(mask, at, end);
    }
  }
}

// Returns the name before the `=`, `:` or space at `sign`, as in `"name": ` and `environ["NAME"] = `.
std::string_view name_before(std::string_view text, size_t sign) {
  const size_t limit = sign - std::min(sign, kMaxNameLength);
  size_t end = sign;
  while (end > limit && is_among(text[end - 1], " '\"]\\")) --end;
  size_t begin = end;
  while (begin > limit && is_in_name(text[begin - 1])) --begin;
  return text.substr(begin, end - begin);
}

size_t closing_quote(std::string_view text, size_t opening) {
  size_t at = opening + 1;
  while (at < text.size() && text[at] != text[opening]) at += text[at] == '\\' ? 2 : 1;
  return std::min(at, text.size());
}

enum class Kind : uint8_t { kText, kCommand };

// Hides secret values written as NAME=value, NAME: value or --name value, anywhere in the text.
void hide_named_values(std::string_view text, Kind kind, Mask& mask) {
  for (size_t sign = 1; (sign = text.find_first_of("=: ", sign)) != kNotFound; ++sign) {
    const bool spaced = text[sign] == ' ';
    if (spaced && (kind == Kind::kCommand || !is_in_name(text[sign - 1]))) continue;
    const std::string_view name = name_before(text, sign);
    if ((spaced && !name.starts_with("--")) || !names_a_secret(name)) continue;
    const auto start = static_cast<size_t>(name.data() - text.data());
    const char before = start == 0 ? ' ' : text[start - 1];
    const size_t begin = text.find_first_not_of(' ', sign + 1);
    if (begin == kNotFound || (text[sign] == ':' && (before == '/' || is_among(text[sign + 1], ":/"))))
      continue;
    if (spaced && text[begin] == '-') continue;
    const bool tight = text[sign] == '=' && start + name.size() == sign && begin == sign + 1;
    const bool as_in_a_shell = name.starts_with("--") || (tight && std::ranges::none_of(name, is_lower));
    if (tight && is_among(before, "?&") && !is_among(text[begin], kQuotes)) {
      hide(mask, begin, sign = first_of(text, " \t\r\n&'\"", begin));
    } else if (is_among(text[begin], kQuotes)) {
      hide(mask, begin + 1, sign = closing_quote(text, begin));
    } else if (kind == Kind::kCommand || as_in_a_shell) {
      // An HTTP header's value may contain spaces, as in `Authorization: Bearer x`.
      const bool header = text[sign] == ':' && start + name.size() == sign && begin > sign + 1;
      if (text[sign] == '=' && start + name.size() == sign && !tight) continue;  // NAME= is empty
      sign = first_of(text, header ? "\r\n'\"" : kind == Kind::kText ? " \t\r\n'\"" : kSpaces, begin);
      while (sign > begin && is_among(text[sign - 1], ";'\"")) --sign;
      if (!is_switch(text.substr(begin, sign - begin))) hide(mask, begin, sign);
    }
  }
}

// Line breaks inside a literal are not hidden, so that a file's line numbers do not change.
void hide_literals(std::string_view code, Mask& mask) {
  for (const std::string_view literal : find_secret_literals(code)) {
    const auto begin = static_cast<size_t>(literal.data() - code.data());
    for (size_t i = 0; i < literal.size(); ++i) {
      if (!is_among(literal[i], "\r\n")) mask[begin + i] = true;
    }
  }
}

Mask mask_for(std::string_view text, Kind kind) {
  Mask mask(text.size());
  hide_urls(text, mask);
  hide_known_tokens(text, mask);
  hide_named_values(text, kind, mask);
  hide_literals(text, mask);
  return mask;
}

// A command line's words with quoting removed, and the offset in the line of each byte of each word.
struct Words {
  std::vector<std::string> texts;
  std::vector<std::vector<size_t>> offsets;
};

Words split_as_a_shell(std::string_view line) {
  Words words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (quote != '\'' && line.substr(i).starts_with("\\\n")) {
      ++i;
      continue;
    }
    const bool ends_word = quote == 0 && (is_among(c, kSpaces) || is_among(c, kOperators));
    if (ends_word) in_word = false;
    if (ends_word && c != '\n' && is_among(c, kSpaces)) continue;
    if (!in_word) {
      words.texts.emplace_back();
      words.offsets.emplace_back();
    }
    in_word = !ends_word;
    if (ends_word) continue;  // an empty word stops an option taking the next command as its value
    if (quote == 0 ? is_among(c, kQuotes) : c == quote) {
      quote = quote == 0 ? c : '\0';
      continue;
    }
    if (c == '\\' && quote != '\'' && i + 1 < line.size()) ++i;
    words.texts.back() += line[i];
    words.offsets.back().push_back(i);
  }
  return words;
}

bool is_secret_option(std::string_view word) {
  return word.starts_with('-') && std::ranges::all_of(word, is_in_name) && names_a_secret(word);
}

// Whether the word is a shell option whose next argument is a script, as in `bash -lc`.
bool introduces_script(std::string_view word) {
  return word.size() <= 6 && word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
}

// Returns the offset of the secret in a word such as `--password=a b` or `--env=PASSWORD=a b`.
size_t secret_value_in(std::string_view word) {
  for (size_t begin = 0, end = 0; (end = word.find('=', begin)) != kNotFound; begin = end + 1) {
    const std::string_view name = word.substr(begin, end - begin);
    if (!std::ranges::all_of(name, [](char c) { return is_in_name(c) || is_among(c, "+~@/"); })) break;
    if (names_a_secret(name)) return is_switch(word.substr(end + 1)) ? kNotFound : end + 1;
  }
  return kNotFound;
}

void hide_in_command(std::string_view line, int depth, Mask& mask);

Mask mask_for_word(std::string_view before, std::string_view word, int depth) {
  Mask mask = mask_for(word, Kind::kCommand);
  const bool is_option = word.starts_with("--") || (word.starts_with('-') && word.size() == 2);
  const bool has_spaces = word.find_first_of(kSpaces) != kNotFound;
  if (is_secret_option(before) && !is_option && !is_switch(word)) hide(mask, 0, word.size());
  if (!has_spaces || !introduces_script(before)) hide(mask, secret_value_in(word), word.size());
  if (has_spaces && depth < kMaxCommandDepth) hide_in_command(word, depth + 1, mask);
  return mask;
}

void hide_in_command(std::string_view line, int depth, Mask& mask) {
  const Words words = split_as_a_shell(line);
  for (size_t i = 0; i < words.texts.size(); ++i) {
    const Mask found = mask_for_word(i == 0 ? std::string_view() : words.texts[i - 1], words.texts[i], depth);
    const std::vector<size_t>& offsets = words.offsets[i];
    for (size_t j = 0; j < found.size(); ++j) {
      if (found[j]) hide(mask, offsets[j > 0 && found[j - 1] ? j - 1 : j], offsets[j] + 1);
    }
  }
}

}  // namespace

std::string mask_text(std::string_view text) { return masked(text, mask_for(text, Kind::kText)); }

std::string mask_literals(std::string_view code) {
  Mask mask(code.size());
  hide_literals(code, mask);
  return masked(code, mask);
}

std::string mask_command(std::string_view line) {
  Mask mask(line.size());
  hide_in_command(line, 0, mask);
  return masked(line, mask);
}

std::vector<std::string> mask_words(const std::vector<std::string>& words) {
  std::vector<std::string> result;
  result.reserve(words.size());
  for (size_t i = 0; i < words.size(); ++i)
    result.push_back(
        masked(words[i], mask_for_word(i == 0 ? std::string_view() : words[i - 1], words[i], 0)));
  return result;
}

}  // namespace torchprof
