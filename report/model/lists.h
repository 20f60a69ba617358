// Small algorithms on lists and maps. `get` is a function of an item, or a pointer to one of its members.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

namespace torchprof {

auto transformed(const auto& items, auto get) {
  std::vector<std::decay_t<decltype(std::invoke(get, *items.begin()))>> results;
  results.reserve(items.size());
  for (const auto& item : items) results.push_back(std::invoke(get, item));
  return results;
}

auto sum_of(const auto& items, auto get) {
  std::decay_t<decltype(std::invoke(get, *items.begin()))> total{};
  for (const auto& item : items) total += std::invoke(get, item);
  return total;
}

template <typename Map>
auto values_of(const Map& map) {
  return transformed(map, &Map::value_type::second);
}

// The first entry with the largest value. `map` must not be empty.
template <typename Map>
auto largest_entry(const Map& map) {
  return *std::ranges::max_element(map, {}, &Map::value_type::second);
}

template <typename Row>
std::span<const Row> first_n(const std::vector<Row>& rows, size_t count) {
  return {rows.data(), std::min(rows.size(), count)};
}

// Sorts the rows, largest first with ties in their old order, and drops those beyond `max_rows`.
void keep_largest(auto& rows, size_t max_rows, auto get) {
  std::ranges::stable_sort(rows, std::greater(), get);
  rows.resize(std::min(rows.size(), max_rows));
}

}  // namespace torchprof
