#include "report/analyse/code/call_sites.h"

#include "report/attribute/gpu_steps.h"
#include "report/io/readable.h"

namespace torchprof {
namespace {

void add(PassCost& to, const PassCost& more) {
  to.count += more.count;
  to.host += more.host;
  to.device += more.device;
}

class SiteTable {
 public:
  explicit SiteTable(const Stacks& stacks) : by_stack_(stacks.size()) {}

  uint32_t find(const Origin& origin, std::optional<NameIndex> name) {
    const auto [entry, added] = by_stack_[static_cast<size_t>(origin.stack)].try_emplace(
        {origin.module, name, origin.backward}, static_cast<uint32_t>(sites_.size()));
    if (added) sites_.push_back({origin.stack, origin.module, name, origin.backward, {}});
    return entry->second;
  }
  void charge(uint32_t position, const PassCost& recorded, const PassCost& in_steps) {
    CallSite& site = sites_[position];
    const auto pass = site.backward ? &Passes::backward : &Passes::forward;
    add(site.cost.recorded.*pass, recorded);
    add(site.cost.in_steps.*pass, in_steps);
  }
  void add_kernel(uint32_t position, NameIndex name, const PassCost& recorded, const PassCost& in_steps) {
    charge(position, recorded, in_steps);
    sites_[position].kernels[name] += {{recorded}, {in_steps}};
  }

  std::vector<CallSite> take() { return std::move(sites_); }

 private:
  std::vector<std::map<std::tuple<ModuleIndex, std::optional<NameIndex>, bool>, uint32_t>> by_stack_;
  std::vector<CallSite> sites_;
};

constexpr uint32_t kNoSite = UINT32_MAX;

struct SpanSite {
  uint32_t site = kNoSite;  // the site of the nearest outermost operator at or around the span
  bool charged = false;     // the span's time has been added to that site
};

std::vector<SpanSite> charge_track(const Names& names, const ProcessSelection& part, uint32_t track_index,
                                   const IntervalSet& steps, SiteTable& table) {
  const Track& track = part.process().tracks[track_index];
  std::vector<SpanSite> sites(track.spans.size());
  for (uint32_t i = 0; i < track.spans.size(); ++i) {
    const Span& span = track.spans[i];
    const Origin& origin = part.source().origin({track_index, i});
    const SpanSite parent = span.parent == kNoParent ? SpanSite() : sites[span.parent];
    SpanSite& own = sites[i] = origin.outermost ? SpanSite{table.find(origin, span.name)} : parent;
    // The selected range may lie inside an outermost operator. The first operators in the range are then
    // charged to that operator's site.
    if (own.charged || own.site == kNoSite || names[span.name].kind != SpanKind::kOperator ||
        !part.holds(SpanPlace{track_index, i}))
      continue;
    own.charged = true;
    PassCost recorded{.count = part.holds_start(span) ? 1U : 0U};
    PassCost in_steps{.count = begins_in(steps, span) ? 1U : 0U};
    // An operator that overlaps others (lane > 0) adds no time: its thread ran other operators meanwhile.
    if (track.lane == 0) {
      recorded.host = part.length(span);
      in_steps.host = length_within(steps, span);
    }
    table.charge(own.site, recorded, in_steps);
    if (parent.charged) table.charge(parent.site, {.host = -recorded.host}, {.host = -in_steps.host});
  }
  return sites;
}

double importance(const Cost& part, const Cost& whole) {
  const auto on_host = [](const Passes& passes) { return passes.host() + passes.python; };
  return std::max({share_of(part.recorded.host(), whole.recorded.host()),
                   share_of(on_host(part.in_steps), on_host(whole.in_steps)),
                   share_of(on_host(part.recorded), on_host(whole.recorded)),
                   share_of(part.recorded.device(), whole.recorded.device()),
                   share_of(part.in_steps.host(), whole.in_steps.host()),
                   share_of(part.in_steps.device(), whole.in_steps.device())});
}

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  add(recorded.forward, other.recorded.forward);
  add(recorded.backward, other.recorded.backward);
  add(in_steps.forward, other.in_steps.forward);
  add(in_steps.backward, other.in_steps.backward);
  recorded.python += other.recorded.python;
  in_steps.python += other.in_steps.python;
  return *this;
}

std::vector<CallSite> total_call_sites(const Selection& selection, const IntervalSet& typical_steps) {
  const GpuSteps gpu_steps(selection.profile, typical_steps);
  SiteTable table(selection.profile.stacks);
  for (const ProcessSelection& part : selection.processes) {
    const IntervalSet& steps = part.process().own_part_of(typical_steps);
    std::vector<std::vector<SpanSite>> sites;
    for (uint32_t track = 0; track < part.process().tracks.size(); ++track)
      sites.push_back(charge_track(selection.profile.names, part, track, steps, table));
    part.each_work([&](const PlacedEvent& placed) {
      // Work launched directly in a range gets no line: a range's stack only says where it was opened.
      const std::optional<SpanPlace> owner = placed.launcher();
      uint32_t site = owner ? sites[owner->track][owner->span].site : kNoSite;
      if (const ProcessAttribution* captures = part.source().graph_captures(); placed.event->captured_call) {
        const Maker call{captures, captures->outermost_call(*placed.event->captured_call)};
        site = table.find(call.origin(), call.span().name);
      }
      const PassCost work{.device = placed.event->length()};
      table.add_kernel(site != kNoSite ? site : table.find({}, std::nullopt), placed.event->name, work,
                       gpu_steps.is_typical(placed.step) ? work : PassCost());
    });
  }
  return table.take();
}

bool is_backward_known(const Profile& profile, const std::vector<CallSite>& sites) {
  const auto has_links = [](const Process& process) { return !process.links.empty(); };
  return std::ranges::any_of(profile.processes, has_links) ||
         std::ranges::none_of(sites, &CallSite::backward);
}

std::string_view operator_name(const Names& names, const CallSite& site) {
  return site.name ? without_engine_prefix(names[*site.name].text) : "(outside any operator)";
}

std::vector<uint32_t> most_important(const std::vector<Cost>& costs, const Cost& whole, size_t max_count) {
  std::vector<std::pair<double, uint32_t>> order;
  for (uint32_t i = 0; i < costs.size(); ++i) order.emplace_back(-importance(costs[i], whole), i);
  std::ranges::sort(order);
  return transformed(first_n(order, max_count), &std::pair<double, uint32_t>::second);
}

CodeFigures describe_code(const Selection& selection, const IntervalSet& typical_steps,
                          const RunPhases& phases, int64_t typical_count) {
  constexpr size_t kMaxLines = 500;
  constexpr size_t kMaxModules = 3000;
  const Profile& profile = selection.profile;
  if (profile.stacks.size() <= 1) return {};
  const std::vector<CallSite> sites = total_call_sites(selection, typical_steps);
  CodeFigures figures{.backward_known = is_backward_known(profile, sites),
                      .modules = total_modules(profile.stacks, sites, kMaxModules),
                      .flame_graph = build_flame_graph(profile, sites, phases, typical_count)};
  total_lines(profile, sites, kMaxLines, figures);
  return figures;
}

}  // namespace torchprof
