// A tree of costs, listed with a limit on its nodes. An omitted node still counts in its parent's total.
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

  // Returns the new node's number. Nodes are numbered from 1, in the order in which they are added.
  uint32_t add_child(uint32_t parent) {
    nodes_.push_back({parent, {}});
    return static_cast<uint32_t>(nodes_.size() - 1);
  }
  void charge(uint32_t node, const Cost& cost) { nodes_[node].own += cost; }

  // Lists the root and the `max_nodes` costliest nodes, depth first, with siblings in insertion order.
  [[nodiscard]] std::vector<Listed> list(size_t max_nodes) const {
    std::vector<Cost> totals(nodes_.size());
    for (size_t i = nodes_.size(); i-- > 0;) {
      totals[i] += nodes_[i].own;
      if (i != kRoot) totals[nodes_[i].parent] += totals[i];
    }
    // No node costs more than its parent, and the parent wins a tie, so the kept nodes form a tree.
    std::vector<bool> kept(nodes_.size());
    for (const uint32_t node : most_important(totals, totals[kRoot], max_nodes + 1)) kept[node] = true;
    std::vector<std::vector<uint32_t>> children(nodes_.size());
    for (auto i = static_cast<uint32_t>(nodes_.size() - 1); i != kRoot; --i)
      children[nodes_[i].parent].push_back(i);

    std::vector<Listed> listed;
    std::vector<std::pair<uint32_t, uint32_t>> pending = {{kRoot, 0}};
    while (!pending.empty()) {
      const auto [node, depth] = pending.back();
      pending.pop_back();
      Listed& entry = listed.emplace_back(Listed{node, depth, totals[node], nodes_[node].own, 0, {}});
      for (const uint32_t child : children[node]) {
        if (kept[child]) {
          pending.emplace_back(child, node == kRoot ? 0 : depth + 1);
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
