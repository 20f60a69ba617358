#include "launcher/publish/node.h"

#include <set>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/base/text.h"

namespace torchprof {
namespace {

// Kubeflow's operator and Flyte's JobSet plugin set these variables. An elastic job's value is MIN:MAX.
bool job_has_other_nodes() {
  return std::ranges::any_of(std::array{"PET_NNODES", "NNODES"}, [](const char* name) {
    const std::string_view count = variable(name);
    return parse_number<int>(count.substr(count.rfind(':') + 1)).value_or(1) > 1;
  });
}

}  // namespace

Node describe_node(const RunFolder& run) {
  // Only the most reliable source of ranks counts. The parent of a node's workers has no rank, or has the
  // pod's index, which must not be mistaken for a worker's rank.
  RankSource best = RankSource::kNone;
  for (const RecordingInfo& info : run.recordings) best = std::max(best, info.header.rank_source);
  if (best == RankSource::kNone) return {.has_rank_zero = !job_has_other_nodes(), .name = host_name()};
  std::set<int> all;
  std::set<int> here;
  int world_size = 0;
  for (const RecordingInfo& info : run.recordings) {
    if (info.header.rank_source != best) continue;
    all.insert(info.header.rank);
    if (field_text(info.header.host) == host_name()) here.insert(info.header.rank);
    world_size = std::max(world_size, info.header.world_size);
  }
  // A run that was copied from elsewhere has no rank on this host.
  const int first = *(here.empty() ? all : here).begin();
  const auto ranks = static_cast<int>(all.size());
  return {first == 0, "rank" + std::to_string(first) + "-" + host_name(), ranks,
          std::max(0, world_size - ranks)};
}

}  // namespace torchprof
