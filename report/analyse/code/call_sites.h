// The one pass over spans and device events that lines, modules and the flame graph are all made from. Each
// instant of a thread's operator time, and each piece of device work, is in exactly one site.
#pragma once

#include "report/analyse/code/code.h"

namespace torchprof {

// The calls of one outermost operator from one place.
struct CallSite {
  StackIndex stack{};
  ModuleIndex module{};
  std::optional<NameIndex> name;  // nothing for device work that no operator launched
  bool backward = false;
  Cost cost;
};

// In the order of their first calls, thread by thread.
std::vector<CallSite> total_call_sites(const Selection& selection, const IntervalSet& typical_steps);

// False if backward passes ran, and none of their operators could be linked to a forward operator.
bool is_backward_known(const Profile& profile, const std::vector<CallSite>& sites);

// A backward operator goes by its node's name.
std::string_view operator_name(const Names& names, const CallSite& site);

// The positions of the `most` costs with the largest share of `whole` by any measure, largest first and the
// earlier of equals first. So what matters only on the device, or only in the steps, stays in a table.
std::vector<uint32_t> most_important(const std::vector<Cost>& costs, const Cost& whole, size_t most);

// Groups sites by their innermost user line (outside PyTorch and the standard library), into `figures`.
void total_lines(const Profile& profile, const std::vector<CallSite>& sites, size_t max_rows,
                 CodeFigures& figures);
// Groups sites by the nn.Module that ran them.
std::vector<ModuleRow> total_modules(const Stacks& stacks, const std::vector<CallSite>& sites,
                                     size_t max_rows);
// Groups sites by stack, keeping only user frames and module calls. A row's children, if any, add up to it.
std::vector<FlameRow> build_flame_graph(const Profile& profile, const std::vector<CallSite>& sites);

}  // namespace torchprof
