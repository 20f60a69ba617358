#include "report/write/huffman.h"

#include <algorithm>
#include <queue>

namespace torchprof {
namespace {

constexpr size_t kLongestCode = 15;

// Of each symbol in Huffman's tree.
std::vector<size_t> depths_of(const std::vector<uint64_t>& weights) {
  using Tree = std::pair<uint64_t, size_t>;  // its weight and its root
  std::priority_queue<Tree, std::vector<Tree>, std::greater<>> trees;
  for (size_t symbol = 0; symbol < weights.size(); ++symbol) {
    if (weights[symbol] != 0) trees.emplace(weights[symbol], symbol);
  }
  std::vector<size_t> parents(weights.size());  // 0 for none
  while (trees.size() > 1) {
    Tree joined(0, parents.size());
    for (int child = 0; child < 2; ++child, trees.pop()) {
      joined.first += trees.top().first;
      parents[trees.top().second] = joined.second;
    }
    parents.push_back(0);
    trees.push(joined);
  }
  std::vector<size_t> depths(parents.size());
  for (size_t node = parents.size(); node-- > 0;) {
    if (parents[node] != 0) depths[node] = depths[parents[node]] + 1;
  }
  depths.resize(weights.size());
  return depths;
}

uint16_t reversed(uint32_t bits, size_t length) {
  uint32_t result = 0;
  for (size_t i = 0; i < length; ++i) result = result << 1 | (bits >> i & 1);
  return static_cast<uint16_t>(result);
}

}  // namespace

std::vector<Code> huffman_codes(std::span<const uint32_t> counts) {
  std::vector<uint64_t> weights(counts.begin(), counts.end());
  while (std::ranges::count(weights, 0) + 2 > std::ssize(weights)) *std::ranges::find(weights, 0) = 1;
  std::vector<size_t> lengths = depths_of(weights);
  // Halving lifts the rarest symbols, which stay at 1, and so flattens the tree.
  while (std::ranges::max(lengths) > kLongestCode) {
    for (uint64_t& weight : weights) weight = (weight + 1) / 2;
    lengths = depths_of(weights);
  }
  std::vector<Code> codes(counts.size());
  uint32_t next = 0;
  for (size_t length = 1; length <= kLongestCode; ++length, next <<= 1) {
    for (size_t symbol = 0; symbol < codes.size(); ++symbol) {
      if (lengths[symbol] == length) codes[symbol] = {reversed(next++, length), static_cast<uint8_t>(length)};
    }
  }
  return codes;
}

}  // namespace torchprof
