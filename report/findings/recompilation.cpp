// Finds functions that torch.compile recompiles after the loop has warmed up.
#include "report/findings/rules.h"

namespace torchprof::rules::recompilation {
namespace {

// Dynamo recompiles when it first sees a size change. In the first steps, that is part of warming up.
constexpr int64_t kSettlingSteps = 3;
constexpr size_t kMinWithoutSteps = 2;
constexpr double kMinShare = 0.05;
// By default Dynamo keeps eight versions of a function, and runs any other case uncompiled.
constexpr size_t kRecompilationsAtLimit = 7;
constexpr size_t kMaxFunctions = 3;

struct Recompiled {
  std::string function;  // empty if unknown
  std::vector<size_t> rows;
  Nanos cost{};
  bool mid_run = false;
};

// A torch.profiler trace has no version number for a compilation, but has one for the region that runs next.
bool precedes_later_version(const Profile& profile, const Compilation& compilation) {
  for (const Track& track : profile.main().tracks) {
    if (track.tid != compilation.tid || track.lane != 0) continue;
    constexpr int kNearby = 8;
    auto span = std::ranges::lower_bound(track.spans, compilation.end, {}, &Span::start);
    for (int i = 0; i < kNearby && span != track.spans.end(); ++i, ++span) {
      const std::string& name = profile.names[span->name].text;
      if (name.starts_with("Torch-Compiled Region: ")) return !name.ends_with("/0");
    }
  }
  return false;
}

// Returns the time from the end of the first kSettlingSteps steps to the end of the loop.
std::optional<Interval> settled_time(const Profile& profile) {
  Interval settled = kNoTime;
  for (const Step* step : steps_in_time_order(profile.loop)) {
    if (step->index >= kSettlingSteps) settled = hull(settled, *step);
  }
  return settled == kNoTime ? std::nullopt : std::optional(settled);
}

std::string describe(const Recompiled& recompiled, const std::vector<CompilationRow>& rows) {
  const std::optional<int64_t> first = rows[recompiled.rows.front()].step;
  const std::optional<int64_t> last = rows[recompiled.rows.back()].step;
  const std::string when = !first || !last ? ""
                           : first == last ? fmt::format(" in step {}", *first)
                                           : fmt::format(" from step {} to step {}", *first, *last);
  const size_t count = recompiled.rows.size();
  const bool is_named = !recompiled.function.empty();
  return fmt::format("{} was recompiled {} {}{}, which took {}.{}",
                     is_named ? readable_name(recompiled.function, 100) : "A function", count,
                     count == 1 ? "time" : "times", when, readable_time(recompiled.cost),
                     is_named && count >= kRecompilationsAtLimit
                         ? " That reaches Dynamo's default limit, after which new cases run uncompiled."
                         : "");
}

}  // namespace

Findings find(const RuleContext& context) {
  const Profile& profile = context.profile;
  // `rows` begins with the main process's compilations, so both vectors share their indices.
  const std::vector<Compilation>& compilations = profile.main().compilations;
  const std::vector<CompilationRow>& rows = context.rank.compiling.compilations;
  if (compilations.empty()) return {};
  const std::optional<Interval> settled = settled_time(profile);
  std::map<std::string, Recompiled> by_function;
  for (size_t i = 0; i < compilations.size(); ++i) {
    if (!rows[i].is_recompilation.value_or(precedes_later_version(profile, compilations[i]))) continue;
    Recompiled& recompiled = by_function[rows[i].function];
    recompiled.function = rows[i].function;
    recompiled.rows.push_back(i);
    recompiled.cost += rows[i].length();
    recompiled.mid_run |= settled ? settled->contains(compilations[i].start)
                                  : profile.loop.steps.empty() && recompiled.rows.size() >= kMinWithoutSteps;
  }
  std::vector<Recompiled> functions;
  Nanos cost{};
  size_t count = 0;
  bool at_limit = false;
  for (auto& [function, recompiled] : by_function) {
    if (!recompiled.mid_run) continue;
    cost += recompiled.cost;
    count += recompiled.rows.size();
    at_limit |= !function.empty() && recompiled.rows.size() >= kRecompilationsAtLimit;
    functions.push_back(std::move(recompiled));
  }
  if (!at_limit && share_of(cost, settled.value_or(profile.life).length()) < kMinShare) return {};
  std::ranges::stable_sort(functions, std::greater(), &Recompiled::cost);

  const size_t shown = *std::ranges::max_element(functions.front().rows, {}, [&](size_t row) {
    return std::pair(covers(profile.main().windows, compilations[row]), rows[row].length());
  });
  Finding finding{
      .title = fmt::format("torch.compile recompiled {} during the run, which took {}.",
                           count == 1 ? "once" : fmt::format("{} times", count), readable_time(cost)),
      .fix =
          "Run with TORCH_LOGS=recompiles to see which guard failed. If sizes vary, pad them to one size or "
          "use torch._dynamo.mark_dynamic. If a Python number varies, pass it as a tensor.",
      .recoverable = cost,
      .line = rows[shown].caller,
      .step = rows[shown].step};
  if (touches(profile.main().windows, compilations[shown]))
    finding.location = TimelineLocation{profile.main().pid, compilations[shown].tid, compilations[shown]};
  for (const Recompiled& function : first_n(functions, kMaxFunctions))
    finding.evidence.push_back(describe(function, rows));
  return {finding};
}

}  // namespace torchprof::rules::recompilation
