#include "report/ranks/overview.h"

#include "report/io/readable.h"

namespace torchprof {
namespace {

constexpr size_t kMaxColumns = 64;
// A host stands out if its excess is this share of the usual time, and this many times the usual deviation.
constexpr double kMinHostExcess = 0.05;
constexpr int kMinHostDeviations = 5;

Nanos own_work_in(const Round& round) {
  return round.length - round.exposed_waiting() - round.exposed_transfer();
}

// Ranks that run in lockstep all take as long for a step, so only their own work tells them apart.
void add_steps(const Summary& summary, RankComparison& comparison) {
  const auto is_compared = [](const RankCollectives& rank, int64_t index) {
    return rank.has_steps && rank.rounds.contains(index) && rank.rounds.at(index).compared;
  };
  std::map<int64_t, int> compared;
  std::map<int64_t, int> timed;
  for (const RankSummary& rank : summary.ranks) {
    for (const auto& [index, round] : rank.collectives->rounds) {
      if (is_compared(*rank.collectives, index)) ++compared[index];
    }
    for (const auto& [index, time] : rank.collectives->step_times) ++timed[index];
  }
  comparison.steps_are_own_work = !compared.empty();
  const std::map<int64_t, int>& counts = compared.empty() ? timed : compared;
  std::vector<std::pair<int64_t, int>> chosen(counts.begin(), counts.end());
  keep_largest(chosen, kMaxColumns, &std::pair<int64_t, int>::second);
  std::ranges::sort(chosen);
  for (const auto& [index, count] : chosen) {
    ComparedStep& step = comparison.steps.emplace_back(ComparedStep{index});
    for (const RankSummary& each : summary.ranks) {
      const RankCollectives& rank = *each.collectives;
      std::optional<Nanos>& time = step.times.emplace_back();
      if (is_compared(rank, index)) time = std::max(own_work_in(rank.rounds.at(index)), Nanos());
      if (compared.empty() && rank.step_times.contains(index)) time = rank.step_times.at(index);
    }
  }
}

// A step's first message is a send on a pipeline's first stage, and otherwise comes from the stage before.
const CollectiveCall* first_message(const RankCollectives& rank) {
  if (!rank.has_steps || rank.rounds.empty()) return nullptr;
  const std::vector<CollectiveCall>& calls = rank.rounds.begin()->second.calls;
  const auto found =
      std::ranges::find_if(calls, [](const CollectiveCall& call) { return call.peer.has_value(); });
  return found == calls.end() ? nullptr : &*found;
}

std::optional<int> stage_from_messages(const std::map<int, const CollectiveCall*>& first_messages, int rank) {
  for (int stage = 0; stage < std::ssize(first_messages); ++stage) {
    const auto found = first_messages.find(rank);
    if (found == first_messages.end() || found->second == nullptr) break;
    if (found->second->sends) return stage;
    rank = found->second->peer.value_or(-1);
  }
  return std::nullopt;
}

void add_stages(const Summary& summary, RankComparison& comparison) {
  std::map<int, const CollectiveCall*> first_messages;
  for (const RankSummary& rank : summary.ranks) first_messages[rank.rank] = first_message(*rank.collectives);
  std::map<int, std::vector<size_t>> stages;
  for (size_t i = 0; i < summary.ranks.size(); ++i) {
    const RankCollectives& rank = *summary.ranks[i].collectives;
    const std::optional<int> stage =
        rank.stage ? rank.stage : stage_from_messages(first_messages, summary.ranks[i].rank);
    if (stage && rank.has_steps && comparison.ranks[i].rounds > 0) stages[*stage].push_back(i);
  }
  if (stages.size() < 2) return;
  for (const auto& stage : stages) {
    const std::vector<size_t>& members = stage.second;
    const auto per_step = [&](auto time_in) {
      return median(transformed(members, [&](size_t i) {
        const RankCollectives& rank = *summary.ranks[i].collectives;
        return sum_of(counted_rounds(rank), [&](const Round* round) { return time_in(rank, *round); }) /
               comparison.ranks[i].rounds;
      }));
    };
    for (const size_t i : members) comparison.ranks[i].stage = stage.first;
    comparison.stages.push_back(
        {stage.first, transformed(members, [&](size_t i) { return summary.ranks[i].rank; }),
         per_step([](const RankCollectives&, const Round& round) { return round.length; }),
         per_step([](const RankCollectives&, const Round& round) { return own_work_in(round); }),
         per_step([](const RankCollectives& rank, const Round& round) {
           return sum_of(round.calls, [&](const CollectiveCall& call) {
             return rank.kinds[call.kind].sync == SyncKind::kPair ? call.exposed : Nanos();
           });
         })});
  }
}

void add_hosts(const Summary& summary, RankComparison& comparison) {
  std::map<size_t, Nanos> times;  // each rank's median, by its position
  std::map<std::optional<int>, std::vector<Nanos>> by_stage;
  for (size_t i = 0; i < summary.ranks.size(); ++i) {
    std::vector<Nanos> own;
    for (const ComparedStep& step : comparison.steps) {
      if (step.times[i]) own.push_back(*step.times[i]);
    }
    if (own.empty() || host_of(summary.ranks[i]).empty()) continue;
    by_stage[comparison.ranks[i].stage].push_back(times[i] = median(std::move(own)));
  }
  std::map<std::optional<int>, Nanos> usual;
  for (const auto& [stage, all] : by_stage) usual[stage] = median(all);
  std::map<std::string, HostFigures> hosts;
  for (const auto& [i, time] : times) {
    HostFigures& host = hosts[host_of(summary.ranks[i])];
    host.host = host_of(summary.ranks[i]);
    host.ranks.push_back(summary.ranks[i].rank);
    host.time += time;
    host.excess += time - usual[comparison.ranks[i].stage];
  }
  if (hosts.size() < 2) return;
  std::vector<HostFigures>& rows = comparison.host_figures = values_of(hosts);
  for (HostFigures& host : rows) {
    host.time /= std::ssize(host.ranks);
    host.excess /= std::ssize(host.ranks);
  }
  keep_largest(rows, rows.size(), &HostFigures::excess);
  std::vector<Nanos> deviations =
      transformed(rows, [](const HostFigures& host) { return std::chrono::abs(host.excess); });
  std::ranges::sort(deviations);
  const Nanos deviation = deviations[(deviations.size() - 1) / 2];
  for (HostFigures& host : rows) {
    host.is_outlier = share_of(host.excess, host.time - host.excess) >= kMinHostExcess &&
                      host.excess >= deviation * kMinHostDeviations;
  }
}

}  // namespace

void add_overview(Summary& summary) {
  if (summary.ranks.size() < 2) return;
  add_steps(summary, *summary.comparison);
  add_stages(summary, *summary.comparison);
  add_hosts(summary, *summary.comparison);
}

}  // namespace torchprof
