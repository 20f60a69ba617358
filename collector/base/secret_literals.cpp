#include "collector/base/secret_literals.h"

#include <span>
#include <utility>

#include "collector/base/secret_names.h"
#include "collector/base/text.h"

namespace torchprof {
namespace {

constexpr size_t kNotFound = std::string_view::npos;
// These limits keep the search linear in the length of the code.
constexpr size_t kMaxNameBytes = 200;
constexpr size_t kMaxValueTokens = 2000;
constexpr size_t kMaxAnnotationTokens = 40;

// Functions whose first argument is a secret's name, path or prompt, and not the secret itself.
constexpr auto kLookups = std::to_array<std::string_view>(
    {"getenv", "get", "pop", "setdefault", "getpass", "input", "open", "Path", "getattr"});

struct Token {
  enum class Kind : uint8_t { kName, kString, kSymbol } kind;
  std::string_view text;  // for a string, without its prefix and quotes

  [[nodiscard]] bool is(std::string_view symbol) const { return kind == Kind::kSymbol && text == symbol; }
  [[nodiscard]] bool is_any_of(std::string_view symbols) const {
    return kind == Kind::kSymbol && text.size() == 1 && symbols.find(text) != kNotFound;
  }
};
using Tokens = std::span<const Token>;

bool is_in_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

bool is_string_prefix(std::string_view word) {
  return word.size() <= 3 && word.find_first_not_of("bBrRfFtuUL8") == kNotFound;
}

// Consumes a string literal at the start of `code`, if there is one. An unclosed quote is not a literal.
std::optional<Token> take_string(std::string_view& code, std::string_view prefix) {
  if (!code.starts_with('"') && !code.starts_with('\'')) return std::nullopt;
  const bool raw = prefix.ends_with('R') && code.starts_with("\"(");  // C++'s R"(...)"
  const bool triple = code.starts_with(R"(""")") || code.starts_with("'''");
  const std::string_view closing = raw ? ")\"" : code.substr(0, triple ? 3 : 1);
  for (size_t at = closing.size(); at < code.size(); at += code[at] == '\\' && !raw ? 2 : 1) {
    if (code.substr(at).starts_with(closing)) {
      const Token token{Token::Kind::kString, code.substr(closing.size(), at - closing.size())};
      code.remove_prefix(at + closing.size());
      return token;
    }
    if (!raw && !triple && (code[at] == '\n' || code[at] == '\r')) break;
  }
  return std::nullopt;
}

// Comments are tokenised too, since secrets are often commented out. A literal cannot extend past a comment.
void add_tokens(std::string_view code, bool in_comment, std::vector<Token>& tokens) {
  while (!code.empty()) {
    const std::string_view word(code.begin(), std::ranges::find_if_not(code, is_in_name));
    code.remove_prefix(word.size());
    if (const auto string = is_string_prefix(word) ? take_string(code, word) : std::nullopt) {
      tokens.push_back(*string);
    } else if (!word.empty()) {
      tokens.push_back({Token::Kind::kName, word});
      if (code.starts_with('\'')) code.remove_prefix(1);  // as in "it's"
    } else if (code.starts_with('#') && !in_comment) {
      const std::string_view comment = code.substr(0, code.find_first_of("\r\n"));
      add_tokens(comment.substr(1), true, tokens);
      code.remove_prefix(comment.size());
    } else if (code.starts_with("\\\n") || code.starts_with("\\\r\n")) {
      code.remove_prefix(code.find('\n') + 1);
    } else {
      const size_t length = code.starts_with("==") || code.starts_with("::") ? 2 : 1;
      if (code[0] != ' ' && code[0] != '\t') tokens.push_back({Token::Kind::kSymbol, code.substr(0, length)});
      code.remove_prefix(length);
    }
  }
}

Tokens without_leading_line_breaks(Tokens tokens) {
  while (!tokens.empty() && tokens.front().is_any_of("\r\n")) tokens = tokens.subspan(1);
  return tokens;
}

// Returns the tokens up to the first of `ends` outside any brackets, or up to an unmatched closing bracket.
Tokens expression_at(Tokens tokens, std::string_view ends, size_t limit = kMaxValueTokens) {
  size_t count = 0;
  for (int depth = 0; count < std::min(tokens.size(), limit); ++count) {
    const Token& token = tokens[count];
    if (depth == 0 && (token.is_any_of(ends) || token.is_any_of(")]}"))) break;
    depth += token.is_any_of("([{") ? 1 : token.is_any_of(")]}") ? -1 : 0;
  }
  return tokens.first(count);
}

// Returns the value assigned after a name: `= x`, `: str = x`, `: x`, `] = x`, or C++'s `[] = x`.
Tokens value_after_name(Tokens rest) {
  if (rest.size() > 1 && rest[0].is("[") && rest[1].is("]")) rest = rest.subspan(1);
  if (!rest.empty() && rest[0].is("]")) rest = rest.subspan(1);
  if (rest.size() > 1 && rest[0].is("{") && rest[1].kind == Token::Kind::kString) return rest.subspan(1, 1);
  if (rest.empty() || !rest[0].is_any_of("=:")) return {};
  if (rest[0].is(":")) {
    const size_t after = 1 + expression_at(rest.subspan(1), "=,;\r\n", kMaxAnnotationTokens).size();
    // With no `=`, the colon belongs to a dict, or ends `if token:`, where the line break gives no value.
    if (after >= rest.size() || !rest[after].is("=")) return expression_at(rest.subspan(1), ",;\r\n");
    rest = rest.subspan(after);
  }
  return expression_at(without_leading_line_breaks(rest.subspan(1)), ",;\r\n");
}

// The value in `getenv("NAME", x)`, `setdefault("NAME", x)` or `add_argument("--name", default=x)`.
Tokens value_after_first_argument(Tokens rest) {
  if (rest.empty() || !rest[0].is(",")) return {};
  const Tokens arguments = without_leading_line_breaks(expression_at(rest.subspan(1), ""));
  for (size_t i = 0; i + 1 < arguments.size(); ++i) {
    if (arguments[i].text == "default" && arguments[i + 1].is("="))
      return value_after_name(arguments.subspan(i + 1));
  }
  const bool is_plain =
      !arguments.empty() && arguments[0].kind == Token::Kind::kString && !arguments[0].text.starts_with('-');
  return is_plain ? arguments.first(1) : Tokens();
}

// A variable named just `key` or `token` is usually a tensor, so call arguments in its value are not secrets.
void add_literals(std::string_view name, Tokens value, std::vector<std::string_view>& found) {
  const bool ambiguous = name == "key" || name == "token";
  for (size_t i = 0; i < value.size(); ++i) {
    const bool follows_operand =
        i > 0 && (value[i - 1].kind == Token::Kind::kName || value[i - 1].is_any_of(")]"));
    const bool is_call = follows_operand && value[i].is("(");
    const bool is_lookup = is_call && std::ranges::count(kLookups, value[i - 1].text) != 0;
    if (is_lookup) {
      i += expression_at(value.subspan(i + 1), ",").size();
    } else if ((is_call && ambiguous) || (follows_operand && value[i].is("["))) {
      i += expression_at(value.subspan(i + 1), "").size();
    } else if (value[i].kind == Token::Kind::kString) {
      found.push_back(value[i].text);
    }
  }
}

}  // namespace

std::vector<std::string_view> find_secret_literals(std::string_view code) {
  std::vector<Token> tokens;
  add_tokens(code, false, tokens);
  std::vector<std::string_view> found;
  bool opens_arguments = false;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& name = tokens[i];
    if (name.is_any_of("\r\n")) continue;
    const bool is_first_argument = std::exchange(opens_arguments, name.is("("));
    if (name.kind == Token::Kind::kSymbol || name.text.size() > kMaxNameBytes ||
        name.text.find(' ') != kNotFound || !names_a_secret(name.text))
      continue;
    const Tokens rest = Tokens(tokens).subspan(i + 1);
    if (is_first_argument && name.kind == Token::Kind::kString && name.text != "key" && name.text != "token")
      add_literals(name.text, value_after_first_argument(rest), found);
    const bool is_macro = i > 0 && tokens[i - 1].text == "define";
    add_literals(name.text, is_macro ? expression_at(rest, "\r\n") : value_after_name(rest), found);
  }
  return found;
}

}  // namespace torchprof
