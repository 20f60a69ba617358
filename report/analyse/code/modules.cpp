#include "report/analyse/code/cost_tree.h"

namespace torchprof {

std::vector<ModuleRow> total_modules(const Stacks& stacks, const std::vector<CallSite>& sites,
                                     size_t max_rows) {
  CostTree tree;
  std::vector<ModuleIndex> modules = {ModuleIndex::kNone};              // by node
  std::vector<uint32_t> nodes(stacks.module_count(), CostTree::kRoot);  // by module; kRoot until added
  const auto node_of = [&](ModuleIndex module) -> uint32_t& { return nodes[static_cast<size_t>(module)]; };
  for (const CallSite& site : sites) {
    std::vector<ModuleIndex> missing;
    for (ModuleIndex module = site.module; module != ModuleIndex::kNone && node_of(module) == CostTree::kRoot;
         module = stacks[module].parent)
      missing.push_back(module);
    for (; !missing.empty(); missing.pop_back()) {
      node_of(missing.back()) = tree.add_child(node_of(stacks[missing.back()].parent));
      modules.push_back(missing.back());
    }
    if (site.module != ModuleIndex::kNone) tree.charge(node_of(site.module), site.cost);
  }
  std::vector<ModuleRow> rows;
  for (const CostTree::Listed& entry : tree.list(max_rows)) {
    if (entry.node != CostTree::kRoot)
      rows.push_back(
          {stacks[modules[entry.node]], entry.depth, entry.total, entry.own, entry.unlisted_children});
  }
  return rows;
}

}  // namespace torchprof
