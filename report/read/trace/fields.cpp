#include "report/read/trace/fields.h"

#include <cmath>

#include "collector/base/text.h"

namespace torchprof {
namespace {

// The year 2096, in microseconds. Two such times still add up without overflow.
constexpr int64_t kMaxMicros = 4'000'000'000'000'000;

}  // namespace

std::vector<std::string_view> Fields::Field::items() const {
  std::vector<std::string_view> items;
  if (type != Type::kList) return items;
  for (size_t start = 0; start < text.size(); start += items.back().size() + 1)
    items.push_back(text.substr(start, text.find(kItemEnd, start) - start));
  return items;
}

std::optional<int64_t> Fields::parse_integer(std::string_view text) {
  if (const auto whole = parse_number<int64_t>(text)) return whole;
  const std::optional<double> value = parse_number<double>(text);
  return value && std::abs(*value) < 9e18 ? std::optional(static_cast<int64_t>(*value)) : std::nullopt;
}

std::optional<Nanos> Fields::time(Key key) const {
  std::string_view rest = text(key);
  if (rest.empty()) return std::nullopt;
  int64_t nanos = take_digits(rest);
  const std::string_view decimals = rest.substr(rest.empty() ? 0 : 1);
  if (nanos < kMaxMicros && is_digit(text(key)[0]) && (rest.empty() || rest[0] == '.') &&
      std::ranges::all_of(decimals, is_digit)) {
    for (size_t i = 0; i < 3; ++i) nanos = nanos * 10 + (i < decimals.size() ? decimals[i] - '0' : 0);
    return Nanos(nanos + (decimals.size() > 3 && decimals[3] >= '5' ? 1 : 0));
  }
  const std::optional<double> micros = parse_number<double>(text(key));
  if (!micros || !(std::abs(*micros) < static_cast<double>(kMaxMicros))) return std::nullopt;
  return Nanos(std::llround(static_cast<long double>(*micros) * 1000));
}

}  // namespace torchprof
