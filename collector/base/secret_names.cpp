#include "collector/base/secret_names.h"

#include "collector/base/text.h"

namespace torchprof {
namespace {

// A name is split into words, which are looked up in these lists. Every listed word has a space on each side.
constexpr std::string_view kSecretAnywhere =
    " password passwords passwd passphrase secret secrets credential credentials creds apikey ";
constexpr std::string_view kSecretAtTheEnd =
    " token key pass pwd pw auth authorization bearer jwt cookie pat dsn sig signature sas webhook ";
// For names that are written as one word: PGPASSWORD, authtoken.
constexpr auto kSecretEndings = std::to_array<std::string_view>(
    {"password", "passwd", "secret", "token", "apikey", "accesskey", "secretkey", "privatekey"});
// After one of these words, `key` or `token` means a secret at any position in the name.
constexpr std::string_view kSecretBeforeKeyOrToken = " api access auth private hf hub github session ";
// Before the last word, these words make it an ordinary ML term: --pad-token, --sort-key, --forward-pass.
constexpr std::string_view kHarmlessBeforeTheEnd =
    " bos eos eot pad unk sep cls mask special start end stop next first last per max min num class image "
    "text label input output target prompt metric monitor sort group cache partition primary public forward "
    "backward second single multi low high ";
// Names that end in these words locate or describe a secret without holding it: --password-file.
constexpr std::string_view kHarmlessAtTheEnd = " file path dir name env stdin type length ";

bool is_in(std::string_view list, const std::string& word) {
  return list.find(' ' + word + ' ') != std::string_view::npos;
}

std::vector<std::string> words_of(std::string_view name) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::vector<std::string> words;
  char before = ' ';
  for (const char c : name) {
    const bool in_word = is_lower(before) || is_upper(before);
    if (is_lower(c) || is_upper(c)) {
      if (!in_word || (is_lower(before) && is_upper(c))) words.emplace_back();
      words.back() += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
    }
    before = c;
  }
  return words;
}

}  // namespace

bool names_a_secret(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  if (words.empty() || words.front() == "no" || is_in(kHarmlessAtTheEnd, words.back())) return false;
  for (size_t i = 0; i < words.size(); ++i) {
    if (is_in(kSecretAnywhere, words[i])) return true;
    if (i > 0 && (words[i] == "key" || words[i] == "token") && is_in(kSecretBeforeKeyOrToken, words[i - 1]))
      return true;
  }
  const std::string& last = words.back();
  if (is_in(kSecretAtTheEnd, last))
    return words.size() == 1 || !is_in(kHarmlessBeforeTheEnd, words[words.size() - 2]);
  return std::ranges::any_of(kSecretEndings, [&](std::string_view ending) { return last.ends_with(ending); });
}

}  // namespace torchprof
