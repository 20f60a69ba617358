// Adds up spans and device events by call site, and groups the sites into lines, modules and a flame graph.
// Each instant of a thread's operator time, and each piece of device work, belongs to exactly one site.
#pragma once

#include "report/analyse/code/code.h"

namespace torchprof {

// The calls of one outermost operator from one stack and module.
struct CallSite {
  StackIndex stack{};
  ModuleIndex module{};
  std::optional<NameIndex> name;  // unset for device work that no operator launched
  bool backward = false;
  Cost cost;
  std::map<NameIndex, Cost> kernels;  // and copies
};

// Returns the sites in the order of their first calls, one thread after another.
std::vector<CallSite> total_call_sites(const Selection& selection, const IntervalSet& typical_steps);

// False if backward passes ran, and none of their operators could be linked to a forward operator.
bool is_backward_known(const Profile& profile, const std::vector<CallSite>& sites);

// The name to show for a site. For a backward operator, that is the name of the autograd node.
std::string_view operator_name(const Names& names, const CallSite& site);

// Returns the indices of the `max_count` costs with the largest share of `whole`, largest first; ties keep
// their order. A cost ranks by its best measure, so a row that is large only on the device is still listed.
std::vector<uint32_t> most_important(const std::vector<Cost>& costs, const Cost& whole, size_t max_count);

// Groups sites by their innermost user line (outside PyTorch and the standard library), into `figures`.
void total_lines(const Profile& profile, const std::vector<CallSite>& sites, size_t max_rows,
                 CodeFigures& figures);
// Groups sites by the nn.Module that ran them.
std::vector<ModuleRow> total_modules(const Stacks& stacks, const std::vector<CallSite>& sites,
                                     size_t max_rows);
// Groups sites by stack, keeping only user frames and module calls. A row's children, if any, add up to it.
// Sampled time outside operators is added under its lines, scaled to `typical_count` steps.
std::vector<FlameRow> build_flame_graph(const Profile& profile, const std::vector<CallSite>& sites,
                                        const RunPhases& phases, int64_t typical_count);

}  // namespace torchprof
