#include "collector/base/secrets.h"

#include "collector/base/secret_literals.h"
#include "collector/base/secret_names.h"
#include "collector/base/text.h"

namespace torchprof {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::string_view kQuotes = "'\"";
constexpr std::string_view kOperators = ";&|()<>`";
constexpr size_t kMaxNameLength = 200;
constexpr int kMaxCommandDepth = 8;
// Issuers' prefixes, for tokens that stand alone or follow an option such as -k.
constexpr auto kTokenPrefixes = std::to_array<std::string_view>(
    {"hf_", "sk-", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "AKIA", "ASIA"});
constexpr size_t kMinRandomPartLength = 16;

// Which bytes of a text are to be hidden.
using Marks = std::vector<bool>;

void mark(Marks& marks, size_t begin, size_t end) {
  for (size_t i = begin; i < std::min(end, marks.size()); ++i) marks[i] = true;
}

std::string masked(std::string_view text, const Marks& marks) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!marks[i]) {
      result += text[i];
    } else if (i == 0 || !marks[i - 1]) {
      result += "***";
    }
  }
  return result;
}

bool is_among(char c, std::string_view set) { return set.find(c) != kNowhere; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_small(char c) { return c >= 'a' && c <= 'z'; }
bool is_alphanumeric(char c) { return is_digit(c) || is_capital(c) || is_small(c); }
bool is_in_name(char c) { return is_alphanumeric(c) || is_among(c, "_-."); }

size_t first_of(std::string_view text, std::string_view set, size_t from) {
  return std::min(text.find_first_of(set, from), text.size());
}

// --use-auth-token=true tells nothing.
bool is_switch(std::string_view value) {
  const std::string word = lower_case(value.substr(0, 6));
  return word == "true" || word == "false" || word == "none" || word == "null";
}

// The user goes too, since a token may stand in its place. Passwords are often pasted with their / and @.
void mark_urls(std::string_view text, Marks& marks) {
  for (size_t at = text.find("://"); at != kNowhere; at = text.find("://", at + 1)) {
    std::string_view url = text.substr(at + 3);
    url = url.substr(0, url.find("://"));
    url = url.substr(0, url.find_first_of(kSpaces));
    const std::string_view authority = url.substr(0, url.find('/'));
    const size_t colon = authority.rfind(':');
    const bool has_user = authority.find('@') != kNowhere;
    const bool is_port = colon != kNowhere && std::ranges::all_of(authority.substr(colon + 1), is_digit);
    const bool has_password =
        has_user ? authority.find(':') < authority.rfind('@') : colon != kNowhere && !is_port;
    // Elsewhere a lone name is a login or a container: ssh://git@host, abfs://data@account.
    const bool on_the_web = text.substr(0, at).ends_with("http") || text.substr(0, at).ends_with("https");
    const size_t end = has_password ? url.rfind('@') : on_the_web ? authority.rfind('@') : kNowhere;
    if (end != kNowhere) mark(marks, at + 3, at + 3 + end);
  }
}

void mark_known_tokens(std::string_view text, Marks& marks) {
  for (const std::string_view prefix : kTokenPrefixes) {
    for (size_t at = text.find(prefix), end = 0; at != kNowhere; at = text.find(prefix, end)) {
      end = at + prefix.size();
      if (at > 0 && is_alphanumeric(text[at - 1])) continue;
      bool random = false;  // which a name such as hf_text_classification_pipeline is not
      bool mixed = false;
      for (size_t run = 0; end < text.size() && is_in_name(text[end]) && text[end] != '.'; ++end) {
        run = is_alphanumeric(text[end]) ? run + 1 : 0;
        mixed = run > 0 && (mixed || is_digit(text[end]) || is_capital(text[end]));
        random |= mixed && run >= kMinRandomPartLength;
      }
      if (random) mark(marks, at, end);
    }
  }
}

// What stands before a sign, as in `"name": ` and `environ["NAME"] = `.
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

// NAME=value, NAME: value and --name value, wherever they stand.
void mark_named_values(std::string_view text, Kind kind, Marks& marks) {
  for (size_t sign = 1; (sign = text.find_first_of("=: ", sign)) != kNowhere; ++sign) {
    const bool spaced = text[sign] == ' ';
    if (spaced && (kind == Kind::kCommand || !is_in_name(text[sign - 1]))) continue;
    const std::string_view name = name_before(text, sign);
    if ((spaced && !name.starts_with("--")) || !names_a_secret(name)) continue;
    const auto start = static_cast<size_t>(name.data() - text.data());
    const char before = start == 0 ? ' ' : text[start - 1];
    const size_t begin = text.find_first_not_of(' ', sign + 1);
    if (begin == kNowhere || (text[sign] == ':' && (before == '/' || is_among(text[sign + 1], ":/"))))
      continue;
    if (spaced && text[begin] == '-') continue;
    const bool tight = text[sign] == '=' && start + name.size() == sign && begin == sign + 1;
    const bool as_in_a_shell = name.starts_with("--") || (tight && std::ranges::none_of(name, is_small));
    if (tight && is_among(before, "?&") && !is_among(text[begin], kQuotes)) {
      mark(marks, begin, sign = first_of(text, " \t\r\n&'\"", begin));
    } else if (is_among(text[begin], kQuotes)) {
      mark(marks, begin + 1, sign = closing_quote(text, begin));
    } else if (kind == Kind::kCommand || as_in_a_shell) {
      // A header's value has spaces: Authorization: Bearer x.
      const bool header = text[sign] == ':' && start + name.size() == sign && begin > sign + 1;
      if (text[sign] == '=' && start + name.size() == sign && !tight) continue;  // NAME= is empty
      sign = first_of(text, header ? "\r\n'\"" : kind == Kind::kText ? " \t\r\n'\"" : kSpaces, begin);
      while (sign > begin && is_among(text[sign - 1], ";'\"")) --sign;
      if (!is_switch(text.substr(begin, sign - begin))) mark(marks, begin, sign);
    }
  }
}

// Line breaks stay, so that the lines of a file keep their numbers.
void mark_literals(std::string_view code, Marks& marks) {
  for (const std::string_view literal : find_secret_literals(code)) {
    const auto begin = static_cast<size_t>(literal.data() - code.data());
    for (size_t i = 0; i < literal.size(); ++i) {
      if (!is_among(literal[i], "\r\n")) marks[begin + i] = true;
    }
  }
}

Marks marks_in(std::string_view text, Kind kind) {
  Marks marks(text.size());
  mark_urls(text, marks);
  mark_known_tokens(text, marks);
  mark_named_values(text, kind, marks);
  mark_literals(text, marks);
  return marks;
}

// A line's words without their quoting, and where in the line each of their bytes came from.
struct Words {
  std::vector<std::string> texts;
  std::vector<std::vector<size_t>> places;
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
      words.places.emplace_back();
    }
    in_word = !ends_word;
    if (ends_word) continue;  // an empty word keeps an option from taking the next command for its value
    if (quote == 0 ? is_among(c, kQuotes) : c == quote) {
      quote = quote == 0 ? c : '\0';
      continue;
    }
    if (c == '\\' && quote != '\'' && i + 1 < line.size()) ++i;
    words.texts.back() += line[i];
    words.places.back().push_back(i);
  }
  return words;
}

bool is_secret_option(std::string_view word) {
  return word.starts_with('-') && std::ranges::all_of(word, is_in_name) && names_a_secret(word);
}

// As in `bash -lc`.
bool introduces_script(std::string_view word) {
  return word.size() <= 6 && word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
}

// Where the value begins in a word such as --password=a b, or --env=PASSWORD=a b.
size_t secret_value_in(std::string_view word) {
  for (size_t begin = 0, end = 0; (end = word.find('=', begin)) != kNowhere; begin = end + 1) {
    const std::string_view name = word.substr(begin, end - begin);
    if (!std::ranges::all_of(name, [](char c) { return is_in_name(c) || is_among(c, "+~@/"); })) break;
    if (names_a_secret(name)) return is_switch(word.substr(end + 1)) ? kNowhere : end + 1;
  }
  return kNowhere;
}

void mark_command(std::string_view line, int depth, Marks& marks);

Marks marks_in_word(std::string_view before, std::string_view word, int depth) {
  Marks marks = marks_in(word, Kind::kCommand);
  const bool is_option = word.starts_with("--") || (word.starts_with('-') && word.size() == 2);
  const bool has_spaces = word.find_first_of(kSpaces) != kNowhere;
  if (is_secret_option(before) && !is_option && !is_switch(word)) mark(marks, 0, word.size());
  if (!has_spaces || !introduces_script(before)) mark(marks, secret_value_in(word), word.size());
  if (has_spaces && depth < kMaxCommandDepth) mark_command(word, depth + 1, marks);
  return marks;
}

void mark_command(std::string_view line, int depth, Marks& marks) {
  const Words words = split_as_a_shell(line);
  for (size_t i = 0; i < words.texts.size(); ++i) {
    const Marks found =
        marks_in_word(i == 0 ? std::string_view() : words.texts[i - 1], words.texts[i], depth);
    const std::vector<size_t>& places = words.places[i];
    for (size_t j = 0; j < found.size(); ++j) {
      if (found[j]) mark(marks, places[j > 0 && found[j - 1] ? j - 1 : j], places[j] + 1);
    }
  }
}

}  // namespace

std::string mask_text(std::string_view text) { return masked(text, marks_in(text, Kind::kText)); }

std::string mask_literals(std::string_view code) {
  Marks marks(code.size());
  mark_literals(code, marks);
  return masked(code, marks);
}

std::string mask_command(std::string_view line) {
  Marks marks(line.size());
  mark_command(line, 0, marks);
  return masked(line, marks);
}

std::vector<std::string> mask_words(const std::vector<std::string>& words) {
  std::vector<std::string> result;
  result.reserve(words.size());
  for (size_t i = 0; i < words.size(); ++i)
    result.push_back(
        masked(words[i], marks_in_word(i == 0 ? std::string_view() : words[i - 1], words[i], 0)));
  return result;
}

}  // namespace torchprof
