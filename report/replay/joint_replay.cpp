#include "report/replay/joint_replay.h"

#include <algorithm>
#include <map>

#include "report/replay/simulate.h"

namespace torchprof {

Nanos joint_step_time(std::span<const JoinedRank> ranks,
                      const std::vector<std::vector<CollectiveMember>>& collectives) {
  constexpr size_t kLaps = 3;
  std::vector<Simulation> simulations;
  std::vector<std::map<size_t, const std::vector<CollectiveMember>*>> shared(ranks.size());
  for (const JoinedRank& rank : ranks)
    simulations.emplace_back(*rank.graph, *rank.timing, rank.graph->repeats ? kLaps : 1);
  for (const std::vector<CollectiveMember>& members : collectives) {
    for (const CollectiveMember& member : members) shared[member.rank][member.task] = &members;
  }
  const auto has_arrived = [&](const CollectiveMember& member) {
    return !simulations[member.rank].is_finished() && simulations[member.rank].next_task() == member.task;
  };
  // Returns whether the rank got any further.
  const auto advance = [&](size_t rank) {
    Simulation& own = simulations[rank];
    const size_t before = own.done();
    while (!own.is_finished()) {
      const auto found = shared[rank].find(own.next_task());
      if (found == shared[rank].end()) {
        own.run_next();
        continue;
      }
      const std::vector<CollectiveMember>& members = *found->second;
      if (!std::ranges::all_of(members, has_arrived)) break;
      // The rank that came last did not wait, so the shortest length is that of the transfer.
      Nanos start{};
      Nanos transfer = Nanos::max();
      for (const CollectiveMember& member : members) {
        start = std::max(start, simulations[member.rank].next_start());
        transfer = std::min(transfer, ranks[member.rank].timing->tasks[member.task].length);
      }
      for (const CollectiveMember& member : members) simulations[member.rank].end_next_at(start + transfer);
    }
    return own.done() > before;
  };
  while (!std::ranges::all_of(simulations, &Simulation::is_finished)) {
    bool advanced = false;
    for (size_t rank = 0; rank < ranks.size(); ++rank) advanced |= advance(rank);
    // Ranks may launch the collectives of different groups in different orders. One then runs as recorded.
    if (!advanced) std::ranges::find_if_not(simulations, &Simulation::is_finished)->run_next();
  }
  return std::ranges::max(transformed(simulations, &Simulation::step_time));
}

}  // namespace torchprof
