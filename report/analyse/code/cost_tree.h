// A tree of costs that can be listed at a bounded length. What is left out stays in its parent's total.
#pragma once

#include "report/analyse/code/call_sites.h"

namespace torchprof {

class CostTree {
 public:
  static constexpr uint32_t kRoot = 0;

  struct Listed {
    uint32_t node = 0;
    uint32_t depth = 0;  // 0 for the root's children
    Cost total;
    Cost own;
    size_t unlisted_children = 0;
    Cost unlisted;
  };

  // Nodes are numbered from 1, as they are added.
  uint32_t add_child(uint32_t parent) {
    nodes_.push_back({parent, {}});
    return static_cast<uint32_t>(nodes_.size() - 1);
  }
  void charge(uint32_t node, const Cost& cost) { nodes_[node].own += cost; }

  // The root, and then the most important nodes, depth first, with siblings as they were added.
  [[nodiscard]] std::vector<Listed> list(size_t most) const {
    std::vector<Cost> totals(nodes_.size());
    for (size_t i = nodes_.size(); i-- > 0;) {
      totals[i] += nodes_[i].own;
      if (i != kRoot) totals[nodes_[i].parent] += totals[i];
    }
    // No node outweighs its parent, and a tie goes to the earlier, so those kept form a tree.
    std::vector<bool> kept(nodes_.size());
    for (const uint32_t node : most_important(totals, totals[kRoot], most + 1)) kept[node] = true;
    std::vector<std::vector<uint32_t>> children(nodes_.size());
    for (auto i = static_cast<uint32_t>(nodes_.size() - 1); i != kRoot; --i)
      children[nodes_[i].parent].push_back(i);

    std::vector<Listed> listed;
    std::vector<std::pair<uint32_t, uint32_t>> waiting = {{kRoot, 0}};
    while (!waiting.empty()) {
      const auto [node, depth] = waiting.back();
      waiting.pop_back();
      Listed& entry = listed.emplace_back(Listed{node, depth, totals[node], nodes_[node].own, 0, {}});
      for (const uint32_t child : children[node]) {
        if (kept[child]) {
          waiting.emplace_back(child, node == kRoot ? 0 : depth + 1);
        } else {
          ++entry.unlisted_children;
          entry.unlisted += totals[child];
        }
      }
    }
    return listed;
  }

 private:
  struct Node {
    uint32_t parent = kRoot;
    Cost own;
  };
  std::vector<Node> nodes_ = {{}};
};

}  // namespace torchprof
