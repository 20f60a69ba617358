#include "report/analyse/code/code.h"

#include "report/analyse/code/cost_tree.h"
#include "report/analyse/code/flame_graph.h"
#include "report/analyse/code/lines.h"

namespace torchprof {
namespace {

constexpr size_t kMaxModules = 3000;

std::vector<ModuleRow> total_modules(const Stacks& stacks, const std::vector<CallSite>& sites) {
  CostTree tree;
  std::vector<ModuleIndex> modules = {ModuleIndex::kNone};              // by node
  std::vector<uint32_t> nodes(stacks.module_count(), CostTree::kRoot);  // by module, once it has one
  const auto node_of = [&](ModuleIndex module) -> uint32_t& { return nodes[static_cast<size_t>(module)]; };
  for (const CallSite& site : sites) {
    std::vector<ModuleIndex> unmet;
    for (ModuleIndex module = site.module; module != ModuleIndex::kNone && node_of(module) == CostTree::kRoot;
         module = stacks[module].parent)
      unmet.push_back(module);
    for (; !unmet.empty(); unmet.pop_back()) {
      node_of(unmet.back()) = tree.add_child(node_of(stacks[unmet.back()].parent));
      modules.push_back(unmet.back());
    }
    if (site.module != ModuleIndex::kNone) tree.charge(node_of(site.module), site.cost);
  }
  std::vector<ModuleRow> rows;
  for (const CostTree::Listed& entry : tree.list(kMaxModules)) {
    if (entry.node != CostTree::kRoot)
      rows.push_back(
          {stacks[modules[entry.node]], entry.depth, entry.total, entry.own, entry.unlisted_children});
  }
  return rows;
}

}  // namespace

CodeFigures describe_code(const Profile& profile, const Attribution& attribution,
                          const IntervalSet& typical_steps) {
  if (profile.stacks.size() <= 1) return {};
  const std::vector<CallSite> sites = total_call_sites(profile, attribution, typical_steps);
  const auto has_links = [](const Process& process) { return !process.links.empty(); };
  CodeFigures figures{.backward_known = std::ranges::any_of(profile.processes, has_links) ||
                                        std::ranges::none_of(sites, &CallSite::backward),
                      .modules = total_modules(profile.stacks, sites),
                      .flame_graph = build_flame_graph(profile, sites)};
  total_lines(profile, sites, figures);
  return figures;
}

}  // namespace torchprof
