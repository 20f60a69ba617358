#include "report/read/recording/ranks.h"

#include <algorithm>
#include <tuple>

namespace torchprof {
namespace {

const FileHeader& best_rank_header(const ProcessImages& process) {
  return std::ranges::max_element(process, {},
                                  [](const RecordingInfo& image) { return image.header.rank_source; })
      ->header;
}

// A worker inherits RANK or SLURM_PROCID, which its parent's process group may have overruled.
int rank_of(const ProcessImages& process, const std::vector<ProcessImages>& all) {
  const FileHeader* best = &best_rank_header(process);
  for (auto other = all.rbegin(); other != all.rend() && best->rank_source != RankSource::kProcessGroup;
       ++other) {
    if (!process.front().descends_from(other->front())) continue;
    const FileHeader& ancestor = best_rank_header(*other);
    if (ancestor.rank_source > best->rank_source) best = &ancestor;
  }
  return best->rank_source == RankSource::kNone ? 0 : best->rank;
}

}  // namespace

std::map<int, std::vector<ProcessImages>> group_by_rank(const std::vector<RecordingInfo>& recordings) {
  std::vector<ProcessImages> processes;
  std::map<std::tuple<decltype(FileHeader::host), int32_t, uint64_t>, size_t> places;
  for (const RecordingInfo& info : recordings) {
    const auto [place, added] =
        places.try_emplace({info.header.host, info.header.pid, info.header.birth}, processes.size());
    if (added) processes.emplace_back();
    processes[place->second].push_back(info);
  }
  std::map<int, std::vector<ProcessImages>> ranks;
  for (const ProcessImages& process : processes) ranks[rank_of(process, processes)].push_back(process);
  for (auto& [rank, members] : ranks) {
    // Any process may have a repeating range, so that kind of step does not identify the main process.
    const auto main = std::ranges::max_element(members, {}, [](const ProcessImages& process) {
      const StepSource steps = process.back().header.step_source;
      return std::pair(best_rank_header(process).rank_source,
                       steps == StepSource::kRepeatedRange ? StepSource::kNone : steps);
    });
    std::rotate(members.begin(), main, main + 1);
  }
  return ranks;
}

}  // namespace torchprof
