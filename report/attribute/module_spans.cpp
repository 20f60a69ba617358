#include "report/attribute/module_spans.h"

namespace torchprof {
namespace {

// A module, and where it was called from.
struct ModuleSite {
  StackIndex caller{};
  ModuleIndex module{};
  bool backward = false;

  bool operator==(const ModuleSite&) const = default;
};

class ModuleCallFinder {
 public:
  explicit ModuleCallFinder(const Stacks& stacks) : stacks_(stacks), module_calls_(stacks.size()) {
    for (uint32_t i = 1; i < stacks.size(); ++i) {
      const Call& call = stacks[StackIndex{i}];
      module_calls_[i] = call.module != ModuleIndex::kNone ? StackIndex{i} : module_call(call.caller);
    }
  }

  // Ends the module calls that `span` is outside of. An operator also opens or extends the calls around it.
  void add(const Span& span, const Origin& origin, bool is_operator) {
    find_sites(origin);
    const size_t running = running_calls_at(span.start);
    auto site = sites_.begin();
    for (size_t i = 0; i < running && site != sites_.end(); ++i) {
      if (open_[i].site == *site) ++site;
    }
    const std::pair operator_key(origin.stack, span.name);
    size_t kept = running;
    for (; kept < open_.size() && site != sites_.end(); ++kept, ++site) {
      if (open_[kept].site != *site || open_[kept].first == operator_key) break;
    }
    open_.resize(kept);
    if (!is_operator) return;
    for (; site != sites_.end(); ++site) {
      open_.push_back({*site, operator_key, spans.size()});
      spans.push_back({span, site->module, site->backward});
    }
    for (const OpenCall& call : open_)
      spans[call.position].end = std::max(spans[call.position].end, span.end);
  }

  void end_calls(Nanos time) { open_.resize(running_calls_at(time)); }

  std::vector<ModuleSpan> spans;

 private:
  struct OpenCall {
    ModuleSite site;
    std::pair<StackIndex, NameIndex> first;  // the call's first operator; a repeat of it starts a new call
    size_t position = 0;
  };

  [[nodiscard]] StackIndex module_call(StackIndex stack) const {
    return module_calls_[static_cast<size_t>(stack)];
  }

  // Counts the open calls that cannot end yet, because an operator that called into Python is still running.
  [[nodiscard]] size_t running_calls_at(Nanos time) const {
    size_t running = 0;
    while (running < open_.size() && spans[open_[running].position].end > time) ++running;
    return running;
  }

  void find_sites(const Origin& origin) {
    sites_.clear();
    for (StackIndex at = module_call(origin.stack); at != StackIndex::kNone;
         at = module_call(stacks_[at].caller))
      sites_.push_back({stacks_[at].caller, stacks_[at].module, origin.backward});
    std::ranges::reverse(sites_);
  }

  const Stacks& stacks_;
  std::vector<StackIndex> module_calls_;  // the innermost module call of each stack
  std::vector<ModuleSite> sites_;         // outermost first
  std::vector<OpenCall> open_;
};

// Returns the times at which every module call is ended: the starts of windows and the ends of steps.
std::vector<Nanos> breaks_of(const Profile& profile, const Process& process, int64_t tid) {
  std::vector<Nanos> breaks;
  for (const Interval& window : process.windows) breaks.push_back(window.start);
  for (const Step& step : profile.loop.steps) {
    if (step.tid == tid) breaks.push_back(step.end);
  }
  std::ranges::sort(breaks);
  return breaks;
}

}  // namespace

std::vector<ModuleSpan> module_spans(const Profile& profile, const ProcessAttribution& source,
                                     uint32_t track) {
  const Track& own = source.process().tracks[track];
  if (own.lane != 0 || profile.stacks.module_count() == 1) return {};
  const std::vector<Nanos> breaks = breaks_of(profile, source.process(), own.tid);
  auto next_break = breaks.begin();
  ModuleCallFinder finder(profile.stacks);
  for (uint32_t i = 0; i < own.spans.size(); ++i) {
    const Span& span = own.spans[i];
    const Origin& origin = source.origin({track, i});
    if (!origin.outermost && (span.stack == StackIndex::kNone || origin.backward)) continue;
    // AccumulateGrad runs between a module's backward nodes, and has no forward operator to give its module.
    if (origin.backward && profile.names[span.name].text.ends_with("::AccumulateGrad")) continue;
    for (; next_break != breaks.end() && *next_break <= span.start; ++next_break)
      finder.end_calls(span.start);
    finder.add(span, origin, origin.outermost);
  }
  return std::move(finder.spans);
}

}  // namespace torchprof
