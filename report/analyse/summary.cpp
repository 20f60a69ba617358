#include "report/analyse/summary.h"

#include <algorithm>

namespace torchprof {

void Summary::add_notice(const std::string& notice) {
  if (std::ranges::find(notices, notice) == notices.end()) notices.push_back(notice);
}

void Summary::add_rank(const Profile& profile) {
  RankSummary rank{.rank = profile.rank,
                   .windows = list_windows(profile),
                   .steps = list_steps(profile),
                   .recorded = total_length(profile.main().windows)};
  rank.loop = describe_loop(profile, rank.steps);
  for (const Process& process : profile.processes) {
    rank.processes.push_back({process, total_threads(profile, process)});
    for (const ThreadTotals& thread : rank.processes.back().threads) rank.spans += thread.spans;
  }
  if (!rank.processes.empty() && !rank.processes.front().threads.empty()) {
    rank.in_operators = rank.processes.front().threads.front().in_operators;
  }
  rank.operators = total_operators(profile, rank.loop ? rank.loop->typical : IntervalSet());
  ranks.push_back(std::move(rank));
  for (const std::string& notice : profile.notices) add_notice(notice);
  lost_events += profile.lost_events;
}

}  // namespace torchprof
