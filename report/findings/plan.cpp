#include "report/findings/plan.h"

#include <algorithm>
#include <set>

#include "report/io/readable.h"
#include "report/replay/critical_path.h"

namespace torchprof {
namespace {

constexpr size_t kMaxFixes = 6;
constexpr double kMinShare = 0.03;  // of the step that the earlier fixes leave

}  // namespace

std::vector<PlanStep> make_plan(const Replay& replay, const std::vector<Finding>& findings) {
  const auto is_worth_fixing = [](const Finding& finding) { return finding.edit && !finding.is_minor; };
  if (!replay.has_steps() || !replay.is_trusted() || std::ranges::none_of(findings, is_worth_fixing))
    return {};
  std::set<size_t> chosen;
  const auto edits_with = [&](size_t more) {
    std::set<size_t> all = chosen;
    all.insert(more);
    return transformed(all, [&](size_t i) { return findings[i].edit; });
  };
  std::vector<PlanStep> plan;
  for (Nanos step = replay.step(); plan.size() < kMaxFixes;) {
    std::optional<std::pair<Nanos, size_t>> best;
    for (size_t i = 0; i < findings.size(); ++i) {
      const Finding& finding = findings[i];
      if (!finding.edit || chosen.contains(i) || (plan.empty() && finding.is_minor)) continue;
      const Nanos after = plan.empty() ? step - finding.recoverable_per_step.value_or(Nanos())
                                       : replay.predict(edits_with(i));
      if (share_of(step - after, step) >= std::max(kMinShare, finding.is_minor ? finding.min_share / 2 : 0) &&
          (!best || after < best->first))
        best = {after, i};
    }
    if (!best) break;
    const Finding& finding = findings[best->second];
    const std::vector<Edit> edits = edits_with(best->second);
    step = best->first;
    const bool is_certain = !replay.graph().has_device_work;
    const auto [least, most] = is_certain ? std::pair(step, step)
                                          : std::minmax({replay.predict(edits, Outlook::kBest), step,
                                                         replay.predict(edits, Outlook::kWorst)});
    plan.push_back({finding.id, finding.fix, finding.line, !finding.is_minor, step, least, most,
                    std::string(limit_of(replay.graph(), replay.edited(edits)))});
    chosen.insert(best->second);
  }
  return plan;
}

}  // namespace torchprof
