#include "report/findings/findings.h"

#include "report/findings/rules.h"
#include "report/ranks/rank_comparison.h"

namespace torchprof {
namespace {

template <typename Input>
struct Rule {
  std::string_view id;
  Findings (*find)(const Input&);
};

constexpr auto kRankRules = std::to_array<Rule<RuleContext>>({
    {"input-bound", find_input_bound},
    {"launch-bound", find_launch_bound},
    {"sync-in-loop", find_sync_in_loop},
    {"copy-in-loop", find_copy_in_loop},
    {"pageable-copy", find_pageable_copy},
    {"tensor-cores-unused", find_tensor_cores_unused},
    {"recompilation", find_recompilation},
    {"slow-step", find_slow_step},
    {"memory-growth", find_memory_growth},
    {"memory-near-limit", find_memory_near_limit},
    {"unfinished", find_unfinished},
});

constexpr auto kRunRules = std::to_array<Rule<Summary>>({
    {"straggler", find_straggler},
    {"exposed-communication", find_exposed_communication},
});

// A job that died or hangs is listed first, and then the findings with the largest estimated saving.
auto priority(const Finding& finding) { return std::pair(finding.id == "unfinished", finding.recoverable); }

bool is_same_on_other_rank(const Finding& a, const Finding& b) {
  const auto place = [](const Finding& finding) {
    return finding.line ? std::pair(finding.line->file, finding.line->line) : std::pair(std::string(), 0);
  };
  return a.id == b.id && a.rank != b.rank && a.id != "straggler" && place(a) == place(b) &&
         std::ranges::count(a.other_ranks, b.rank) == 0;
}

}  // namespace

std::vector<Finding> examine_rank(const Profile& profile, const Attribution& attribution,
                                  const RankSummary& rank) {
  RuleContext context{profile, attribution, rank, profile.main().windows};
  if (rank.loop && rank.loop->shown_step) {
    context.typical = rank.loop->typical;
    context.typical_steps = rank.loop->typical_steps;
    context.shown = *rank.loop->shown_step;
  } else if (!context.typical.empty()) {
    context.shown = hull(context.typical.front(), context.typical.back());
  }
  std::vector<Finding> findings;
  for (const auto& rule : kRankRules) {
    for (Finding& finding : rule.find(context)) {
      finding.id = rule.id;
      finding.rank = profile.rank;
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

std::vector<Finding> examine_run(const Summary& summary) {
  std::vector<Finding> findings;
  for (const RankSummary& rank : summary.ranks)
    std::ranges::copy(rank.findings, std::back_inserter(findings));
  for (const auto& rule : kRunRules) {
    for (Finding& finding : rule.find(summary)) findings.emplace_back(std::move(finding)).id = rule.id;
  }
  std::ranges::stable_sort(findings, {}, &Finding::rank);
  std::ranges::stable_sort(findings, std::greater(), priority);
  std::vector<Finding> ranked;
  for (Finding& finding : findings) {
    const auto duplicate = std::ranges::find_if(
        ranked, [&](const Finding& kept) { return is_same_on_other_rank(kept, finding); });
    if (duplicate == ranked.end()) {
      ranked.push_back(std::move(finding));
    } else {
      duplicate->other_ranks.push_back(finding.rank);
    }
  }
  for (Finding& finding : ranked) {
    std::ranges::sort(finding.other_ranks);
    if (finding.other_ranks.empty() || finding.id == "straggler") continue;
    add_evidence(finding, "These figures are those of rank {}. The same problem is on {}.", finding.rank,
                 name_ranks(finding.other_ranks));
  }
  return ranked;
}

}  // namespace torchprof
