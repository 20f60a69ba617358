#include "report/io/csv.h"

#include <fmt/format.h>

#include <algorithm>

#include "collector/base/text.h"

namespace torchprof {
namespace {

// Puts ' before text that a spreadsheet would run as a formula. Spreadsheets skip leading spaces, accept
// full-width signs, and in some locales start a new cell at a semicolon even inside quotes.
std::string escape_formulas(std::string_view text) {
  constexpr auto kSigns =
      std::to_array<std::string_view>({"=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"});
  std::string safe;
  for (const std::string_view part : split(text, ';')) {
    const std::string_view start = part.substr(std::min(part.find_first_not_of(" \""), part.size()));
    if (std::ranges::any_of(kSigns, [&](std::string_view sign) { return start.starts_with(sign); }))
      safe += '\'';
    safe.append(part).push_back(';');
  }
  safe.pop_back();
  return safe;
}

}  // namespace

std::string format_scalar(const Cell& cell) {
  if (const auto* number = std::get_if<int64_t>(&cell)) return std::to_string(*number);
  if (const auto* number = std::get_if<double>(&cell)) return fmt::to_string(*number);
  if (const auto* flag = std::get_if<bool>(&cell)) return *flag ? "true" : "false";
  if (const auto* share = std::get_if<Share>(&cell)) return fmt::format("{:.6f}", share->fraction);
  const auto* at = std::get_if<Instant>(&cell);
  std::string text;
  append_micros(text, at != nullptr ? at->since_start : std::get<Nanos>(cell));
  return text;
}

std::string for_csv(const Cell& cell) {
  if (std::holds_alternative<std::monostate>(cell)) return "";
  const auto* nested = std::get_if<JsonText>(&cell);
  const auto* given = nested != nullptr ? &nested->text : std::get_if<std::string>(&cell);
  if (given == nullptr) return format_scalar(cell);
  std::string text = escape_formulas(printable(*given));
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace torchprof
