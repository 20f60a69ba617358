#include "report/analyse/code/call_sites.h"

namespace torchprof {
namespace {

constexpr size_t kHotLines = 30;
constexpr size_t kMaxLineOperators = 8;
constexpr size_t kMaxLineModules = 4;

template <typename Key>
struct SiteGroups {
  std::map<Key, size_t> positions;
  std::vector<std::vector<const CallSite*>> sites;
  std::vector<Cost> costs;

  void add(const Key& key, const CallSite& site) {
    const auto [entry, added] = positions.try_emplace(key, costs.size());
    if (added) {
      sites.emplace_back();
      costs.emplace_back();
    }
    sites[entry->second].push_back(&site);
    costs[entry->second] += site.cost;
  }
};

LineRow describe_line(const Profile& profile, const std::vector<const CallSite*>& sites, const Cost& cost) {
  SiteGroups<std::pair<std::string_view, bool>> operators;
  SiteGroups<ModuleIndex> modules;
  SiteGroups<FrameIndex> own_lines;
  for (const CallSite* site : sites) {
    operators.add({operator_name(profile.names, *site), site->backward}, *site);
    own_lines.add(profile.stacks.own_frame(site->stack), *site);
    if (site->module != ModuleIndex::kNone) modules.add(site->module, *site);
  }
  LineRow row{.frame = profile.stacks[profile.stacks.users_frame(sites.front()->stack)],
              .cost = cost,
              .operator_names = operators.costs.size(),
              .module_count = modules.costs.size()};
  const CallSite& main_caller = *own_lines.sites[most_important(own_lines.costs, cost, 1).front()].front();
  if (const Frame& own = profile.stacks[profile.stacks.own_frame(main_caller.stack)];
      own.is_own() && !row.frame.is_own())
    row.own_line = own;
  for (const uint32_t i : most_important(operators.costs, cost, kMaxLineOperators)) {
    const CallSite& site = *operators.sites[i].front();
    row.operators.push_back(
        {std::string(operator_name(profile.names, site)), site.backward, operators.costs[i]});
  }
  for (const uint32_t i : most_important(modules.costs, cost, kMaxLineModules))
    row.modules.push_back(profile.stacks[modules.sites[i].front()->module].label());
  return row;
}

}  // namespace

void total_lines(const Profile& profile, const std::vector<CallSite>& sites, size_t max_rows,
                 CodeFigures& figures) {
  // The function is in the key only if the line is unknown, so a lambda or comprehension joins its line.
  SiteGroups<std::tuple<std::string_view, int, std::string_view>> lines;
  Cost whole;
  std::optional<Cost> no_line;
  for (const CallSite& site : sites) {
    whole += site.cost;
    if (const FrameIndex index = profile.stacks.users_frame(site.stack); index != FrameIndex::kNone) {
      const Frame& frame = profile.stacks[index];
      lines.add({frame.file, frame.line, frame.line == 0 ? frame.function : std::string_view()}, site);
    } else {
      no_line = no_line.value_or(Cost()) += site.cost;
    }
  }
  UnlistedLines smaller;
  for (const uint32_t i : most_important(lines.costs, whole, lines.costs.size())) {
    if (figures.lines.size() < max_rows) {
      figures.lines.push_back(describe_line(profile, lines.sites[i], lines.costs[i]));
      figures.lines.back().hot = figures.lines.size() <= kHotLines;
    } else {
      ++smaller.lines;
      smaller.cost += lines.costs[i];
    }
  }
  std::ranges::stable_sort(figures.lines, std::greater(),
                           [](const LineRow& row) { return row.cost.recorded.host(); });
  if (smaller.lines > 0) figures.unlisted_lines.push_back(smaller);
  if (no_line) figures.unlisted_lines.push_back({0, *no_line});
}

}  // namespace torchprof
