#include "report/analyse/code/code.h"

#include "report/analyse/code/flame_graph.h"
#include "report/analyse/code/lines.h"
#include "report/analyse/code/modules.h"

namespace torchprof {

CodeFigures describe_code(const Selection& selection, const IntervalSet& typical_steps) {
  constexpr size_t kMaxLines = 500;
  constexpr size_t kMaxModules = 3000;
  const Profile& profile = selection.profile;
  if (profile.stacks.size() <= 1) return {};
  const std::vector<CallSite> sites = total_call_sites(selection, typical_steps);
  CodeFigures figures{.backward_known = is_backward_known(profile, sites),
                      .modules = total_modules(profile.stacks, sites, kMaxModules),
                      .flame_graph = build_flame_graph(profile, sites)};
  total_lines(profile, sites, kMaxLines, figures);
  return figures;
}

}  // namespace torchprof
