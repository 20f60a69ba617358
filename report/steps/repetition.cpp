#include "report/steps/repetition.h"

#include <algorithm>
#include <tuple>
#include <vector>

namespace torchprof {
namespace {

constexpr size_t kMinRepeats = 3;
constexpr size_t kMinOperators = 30;
constexpr size_t kMinLoopShare = 3;  // the loop must cover at least 1 in this many operators

// For each position in `text`, how far it matches the start of `text`: the Z algorithm.
std::vector<uint32_t> prefix_matches(const std::vector<uint32_t>& text) {
  std::vector<uint32_t> matches(text.size());
  for (size_t i = 1, left = 0, right = 0; i < text.size(); ++i) {
    size_t length = i < right ? std::min<size_t>(right - i, matches[i - left]) : 0;
    while (i + length < text.size() && text[length] == text[i + length]) ++length;
    matches[i] = static_cast<uint32_t>(length);
    if (i + length > right) std::tie(left, right) = std::pair(i, i + length);
  }
  return matches;
}

// Returns the longest repetition that contains position `middle`, trying all periods in linear time.
Repetition longest_through(std::span<const uint32_t> names, size_t middle) {
  const std::vector<uint32_t> ahead =
      prefix_matches({names.begin() + static_cast<ptrdiff_t>(middle), names.end()});
  // `mirror` holds the names before `middle` reversed, a unique separator, then all names reversed.
  std::vector<uint32_t> mirror(names.rend() - static_cast<ptrdiff_t>(middle), names.rend());
  mirror.push_back(UINT32_MAX);
  mirror.insert(mirror.end(), names.rbegin(), names.rend());
  const std::vector<uint32_t> behind = prefix_matches(mirror);
  Repetition best;
  for (size_t period = 1; period < ahead.size(); ++period) {
    const Repetition run{middle - behind[names.size() + 1 - period], middle + period + ahead[period], period};
    const size_t length = run.end - run.begin;
    if (length >= kMinRepeats * period && length > best.end - best.begin) best = run;
  }
  return best;
}

}  // namespace

std::optional<Repetition> find_repetition(std::span<const uint32_t> names) {
  if (names.size() < kMinOperators) return std::nullopt;
  Repetition best;
  for (const size_t quarter : {1, 2, 3}) {
    const Repetition run = longest_through(names, names.size() * quarter / 4);
    if (run.end - run.begin > best.end - best.begin) best = run;
  }
  const size_t length = best.end - best.begin;
  if (length < kMinOperators || length * kMinLoopShare < names.size()) return std::nullopt;
  return best;
}

}  // namespace torchprof
