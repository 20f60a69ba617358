#include "report/ranks/ranks.h"

#include <fmt/format.h>

#include <set>

#include "report/ranks/rank_comparison.h"

namespace torchprof {
namespace {

using namespace std::chrono_literals;

// With ends that agree worse than this, the collectives were not the same ones.
constexpr Nanos kMaxSpread = 20ms;
// How far one rank may seem to finish before another begins, through errors of their clocks.
constexpr Nanos kClockError = 1ms;
constexpr int kMaxWorldSize = 1 << 20;  // beyond this, a world size is nonsense
constexpr size_t kMaxKinds = 30;
constexpr size_t kMaxRunsNamed = 12;

const std::string& host_of(const RankSummary& rank) { return rank.processes.front().process.host; }

struct ByValue {
  bool operator()(const CollectiveKind* a, const CollectiveKind* b) const { return *a < *b; }
};
using Calls = std::vector<CollectiveCall*>;
using CallsByKind = std::map<const CollectiveKind*, Calls, ByValue>;

CallsByKind calls_by_kind(RankCollectives& rank, int64_t round) {
  CallsByKind calls;
  for (CollectiveCall& call : rank.rounds.at(round).calls) {
    if (rank.kinds[call.kind].sync != SyncKind::kPair) calls[&rank.kinds[call.kind]].push_back(&call);
  }
  return calls;
}

Nanos middle(std::vector<Nanos> values) {
  std::ranges::sort(values);
  return percentile(values, 50);
}

std::optional<ClockOffset> offset_from(RankCollectives& reference, RankCollectives& rank) {
  std::vector<Nanos> differences;
  for (const auto& [number, round] : rank.rounds) {
    if (!reference.rounds.contains(number)) continue;
    CallsByKind theirs = calls_by_kind(reference, number);
    for (const auto& [kind, calls] : calls_by_kind(rank, number)) {
      if (kind->sync != SyncKind::kAll || theirs[kind].size() != calls.size()) continue;
      for (size_t i = 0; i < calls.size(); ++i) differences.push_back(theirs[kind][i]->end - calls[i]->end);
    }
  }
  if (differences.empty()) return std::nullopt;
  const Nanos offset = middle(differences);
  for (Nanos& each : differences) each = std::chrono::abs(each - offset);
  const Nanos spread = middle(differences);
  if (spread > kMaxSpread) return std::nullopt;
  // A difference within the noise says only that the clocks agree.
  return ClockOffset{reference.clock->offset + (std::chrono::abs(offset) > spread ? offset : Nanos()), spread,
                     differences.size()};
}

void place_clock(std::span<RankSummary> earlier, RankSummary& rank) {
  RankCollectives& own = *rank.collectives;
  own.placed = true;
  const auto neighbour = std::ranges::find(earlier, host_of(rank), host_of);
  if (!host_of(rank).empty() && neighbour != earlier.end()) {
    own.clock = neighbour->collectives->clock;
    return;
  }
  if (earlier.empty()) own.clock.emplace();
  for (RankSummary& other : earlier) {
    if (!own.clock && other.collectives->clock) own.clock = offset_from(*other.collectives, own);
  }
}

struct Member {
  size_t position = 0;  // among the summary's ranks
  Calls calls;
};

// Whether the calls, paired off in order, can be the same collectives.
bool agree(const Summary& summary, const CollectiveKind& kind, const std::vector<Member>& members) {
  const size_t count = members.front().calls.size();
  if (std::ranges::any_of(members, [&](const Member& each) { return each.calls.size() != count; }))
    return false;
  if (kind.sync != SyncKind::kAll) return true;
  const std::string& first_host = host_of(summary.ranks[members.front().position]);
  // Between hosts, clocks drift in a long run. Where the group and the step are known, they are proof enough.
  const bool sure = !kind.group.empty() && summary.ranks[members.front().position].collectives->has_steps;
  for (size_t i = 0; i < count; ++i) {
    Interval shared{Nanos::min(), Nanos::max()};
    for (const Member& member : members) {
      const RankSummary& rank = summary.ranks[member.position];
      const bool beside = &member == members.data() || (!first_host.empty() && host_of(rank) == first_host);
      if (!beside && sure) continue;
      const std::optional<ClockOffset>& clock = rank.collectives->clock;
      if (!beside && (!clock || !summary.ranks[members.front().position].collectives->clock)) continue;
      const ClockOffset shift = clock.value_or(ClockOffset());
      shared.start = std::max(shared.start, member.calls[i]->start + shift.offset - 3 * shift.spread);
      shared.end = std::min(shared.end, member.calls[i]->end + shift.offset + 3 * shift.spread);
    }
    if (shared.start > shared.end + kClockError) return false;
  }
  return true;
}

void measure_waiting(const std::vector<Member>& members, size_t call, std::vector<RankTotals>& totals) {
  const auto length = [call](const Member& member) { return member.calls[call]->length(); };
  const Nanos shortest = length(*std::ranges::min_element(members, {}, length));
  Nanos all{};
  for (const Member& member : members) {
    member.calls[call]->waiting = length(member) - shortest;
    all += member.calls[call]->exposed_waiting();
  }
  const bool alone = std::ranges::count(members, shortest, length) == 1;
  for (const Member& member : members) {
    const Nanos own = member.calls[call]->exposed_waiting();
    RankTotals& total = totals[member.position];
    total.lateness += (all - own) / (std::ssize(members) - 1) - own;
    total.last_arrivals += alone && length(member) == shortest ? 1 : 0;
    ++total.calls;
  }
}

// All of a round's collectives or none, so that every compared step is whole.
bool match_round(Summary& summary, const std::vector<size_t>& positions, int64_t number) {
  std::map<const CollectiveKind*, std::vector<Member>, ByValue> kinds;
  for (const size_t position : positions) {
    for (auto& [kind, calls] : calls_by_kind(*summary.ranks[position].collectives, number))
      kinds[kind].push_back({position, std::move(calls)});
  }
  // A group has all the ranks that used it, and one that is not known has every rank.
  std::map<std::pair<std::string_view, std::string_view>, std::set<size_t>> groups;
  for (const auto& [kind, members] : kinds) {
    for (const Member& member : members) groups[{kind->group, kind->members}].insert(member.position);
  }
  for (const auto& [kind, members] : kinds) {
    const size_t expected =
        kind->group.empty() ? positions.size() : groups[{kind->group, kind->members}].size();
    if (members.size() != expected || !agree(summary, *kind, members)) return false;
  }
  for (const auto& [kind, members] : kinds) {
    for (size_t i = 0; members.size() > 1 && i < members.front().calls.size(); ++i)
      measure_waiting(members, i, summary.comparison->ranks);
  }
  for (const size_t position : positions)
    summary.ranks[position].collectives->rounds.at(number).compared = true;
  return true;
}

// Compares the largest set of ranks that share a round, in all the rounds that they share.
void match_ranks(Summary& summary) {
  std::map<int64_t, std::vector<size_t>> holders;
  std::vector<int> with_rounds;
  for (size_t i = 0; i < summary.ranks.size(); ++i) {
    for (const auto& [number, round] : summary.ranks[i].collectives->rounds) holders[number].push_back(i);
    if (!summary.ranks[i].collectives->rounds.empty()) with_rounds.push_back(summary.ranks[i].rank);
  }
  if (with_rounds.size() < 2) return;
  const std::vector<size_t> positions =
      std::ranges::max_element(holders, {}, [](const auto& entry) { return entry.second.size(); })->second;
  if (positions.size() < 2) {
    return summary.add_notice(
        "The ranks were not compared: they recorded no step in common, or without steps, different numbers "
        "of "
        "collectives.");
  }
  int64_t shared = 0;
  int64_t& matched = summary.comparison->rounds;
  for (const auto& [number, ranks] : holders) {
    if (ranks != positions) continue;
    ++shared;
    matched += match_round(summary, positions, number) ? 1 : 0;
  }
  if (matched == 0) {
    return summary.add_notice(
        "The ranks were not compared: their collectives differ in number, size or time, so they could not be "
        "matched.");
  }
  if (2 * matched < shared) {
    summary.add_notice(fmt::format(
        "Only {} of {} steps are compared between ranks: in the others, their collectives could not "
        "be matched.",
        matched, shared));
  }
  for (const size_t position : positions) {
    summary.comparison->ranks[position].compared = summary.comparison->ranks[position].calls > 0;
    std::erase(with_rounds, summary.ranks[position].rank);
  }
  if (!with_rounds.empty()) {
    summary.add_notice(fmt::format("The comparison of ranks leaves out {}, which recorded other steps.",
                                   name_ranks(with_rounds)));
  }
}

void name_missing_ranks(Summary& summary) {
  int world_size = 0;
  std::set<int> present;
  for (const RankSummary& rank : summary.ranks) {
    world_size = std::max(world_size, rank.collectives->world_size);
    present.insert(rank.rank);
  }
  std::vector<int>& missing = summary.comparison->missing;
  for (int rank = 0; world_size <= kMaxWorldSize && rank < world_size; ++rank) {
    if (!present.contains(rank)) missing.push_back(rank);
  }
  // Whoever gives one trace knows that it is one rank's.
  if (missing.empty() || (!summary.is_recording && present.size() == 1)) return;
  summary.add_notice(fmt::format("The job has {} ranks, and {} {} missing from this report.", world_size,
                                 name_ranks(missing), missing.size() == 1 ? "is" : "are"));
}

void list_hosts(Summary& summary) {
  std::vector<HostClock>& hosts = summary.comparison->hosts;
  for (const RankSummary& rank : summary.ranks) {
    if (host_of(rank).empty()) continue;
    auto host = std::ranges::find(hosts, host_of(rank), &HostClock::host);
    if (host == hosts.end()) host = hosts.insert(host, {host_of(rank), {}, rank.collectives->clock});
    host->ranks.push_back(rank.rank);
  }
  if (hosts.size() < 2 || host_of(summary.ranks.front()).empty()) return hosts.clear();
  std::vector<int> unaligned;
  for (const RankSummary& rank : summary.ranks) {
    if (!rank.collectives->clock) unaligned.push_back(rank.rank);
  }
  if (unaligned.empty()) return;
  summary.add_notice(fmt::format(
      "The merged trace has {} on the host's own clock: no collective could be matched to align it.",
      name_ranks(unaligned)));
}

}  // namespace

std::string name_ranks(const std::vector<int>& ranks) {
  std::vector<std::string> runs;
  for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    if (runs.size() == kMaxRunsNamed) {
      runs.push_back(fmt::format("and {} more", ranks.size() - first));
      break;
    }
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    runs.push_back(first == last ? std::to_string(ranks[first])
                                 : fmt::format("{}-{}", ranks[first], ranks[last]));
  }
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", fmt::join(runs, ", "));
}

Nanos per_step_or_all(const RankCollectives& rank, Nanos total, int64_t rounds) {
  return rank.has_steps ? total / rounds : total;
}

std::string_view per_step_words(const RankCollectives& rank) {
  return rank.has_steps ? "per step" : "in all";
}

void estimate_gain(const RankSummary& rank, Nanos cost, int64_t rounds, Finding& finding) {
  finding.recoverable = cost;
  if (!rank.collectives->has_steps) return;
  finding.recoverable_per_step = cost / rounds;
  finding.recoverable = cost / rounds * std::max(rank.loop->kinds.front().steps, rounds);
}

std::vector<const Round*> counted_rounds(const RankCollectives& rank) {
  const bool compared =
      std::ranges::any_of(rank.rounds, [](const auto& each) { return each.second.compared; });
  std::vector<const Round*> rounds;
  for (const auto& [number, round] : rank.rounds) {
    if (round.compared == compared) rounds.push_back(&round);
  }
  return rounds;
}

std::vector<KindTotals> total_kinds(std::span<const RankCollectives* const> ranks) {
  std::map<CollectiveKind, KindTotals> totals;
  for (const RankCollectives* rank : ranks) {
    for (const Round* round : counted_rounds(*rank)) {
      for (const CollectiveCall& call : round->calls) {
        KindTotals& total = totals[rank->kinds[call.kind]];
        ++total.calls;
        total.transfer += call.transfer();
        total.exposed_transfer += call.exposed_transfer();
        total.exposed_waiting += call.exposed_waiting();
        if (call.bytes == 0) continue;
        ++total.sized_calls;
        total.bytes += static_cast<double>(call.bytes);
        total.sized_transfer += call.transfer();
      }
    }
  }
  std::vector<KindTotals> rows;
  rows.reserve(totals.size());
  for (const auto& [kind, total] : totals) rows.emplace_back(total).kind = kind;
  std::ranges::stable_sort(rows, std::greater(),
                           [](const KindTotals& row) { return row.exposed_transfer + row.exposed_waiting; });
  rows.resize(std::min(rows.size(), kMaxKinds));
  return rows;
}

Nanos align_clocks(Summary& summary) {
  for (size_t i = 0; i < summary.ranks.size(); ++i) {
    if (!summary.ranks[i].collectives->placed) place_clock({summary.ranks.data(), i}, summary.ranks[i]);
  }
  // A trace that names no host may be from the same one.
  const RankSummary& latest = summary.ranks.back();
  if (host_of(latest).empty() || host_of(summary.ranks.front()).empty()) return {};
  return latest.collectives->clock.value_or(ClockOffset()).offset;
}

void compare_ranks(Summary& summary) {
  summary.comparison = std::make_shared<RankComparison>();
  if (summary.ranks.empty()) return;
  RankComparison& comparison = *summary.comparison;
  comparison.ranks.resize(summary.ranks.size());
  align_clocks(summary);
  name_missing_ranks(summary);
  list_hosts(summary);
  match_ranks(summary);
  std::vector<const RankCollectives*> listed;
  for (size_t i = 0; i < summary.ranks.size(); ++i) {
    RankTotals& total = comparison.ranks[i];
    for (const Round* round : counted_rounds(*summary.ranks[i].collectives)) {
      ++total.rounds;
      total.length += round->length;
      for (const CollectiveCall& call : round->calls) {
        total.waiting += call.exposed_waiting();
        total.transfer += call.exposed_transfer();
      }
    }
    if (comparison.rounds > 0 && !total.compared) continue;
    listed.push_back(summary.ranks[i].collectives.get());
  }
  comparison.kinds = total_kinds(listed);
}

void drop_detail(RankSummary& rank) {
  rank.collectives->detailed = false;
  if (rank.loop) {
    rank.loop->typical = IntervalSet();
    rank.loop->range_names.clear();
    for (StepKind& kind : rank.loop->kinds) kind.typical = IntervalSet();
  }
  rank = {.rank = rank.rank,
          .loop = std::move(rank.loop),
          .recorded = rank.recorded,
          .in_operators = rank.in_operators,
          .spans = rank.spans,
          .process_count = rank.process_count,
          .thread_count = rank.thread_count,
          .processes = std::move(rank.processes),
          .has_gpu_data = rank.has_gpu_data,
          .typical_gpu_steps = rank.typical_gpu_steps,
          .compiling = {.totals = rank.compiling.totals},
          .findings = std::move(rank.findings),
          .collectives = rank.collectives};
}

void restore_detail(RankSummary& rank, RankSummary again) {
  again.findings = std::move(rank.findings);
  again.collectives = rank.collectives;
  rank = std::move(again);
  rank.collectives->detailed = true;
}

void thin_ranks(Summary& summary) {
  // Of a rank that cannot be picked, the page shows only how it ended and where it was.
  for (RankSummary& rank : summary.ranks) {
    if (rank.collectives->detailed) continue;
    for (ProcessSummary& row : rank.processes)
      std::erase_if(row.threads, [](const ThreadTotals& thread) { return thread.open_spans.empty(); });
    const auto plain = std::remove_if(rank.processes.begin() + 1, rank.processes.end(), [](const auto& row) {
      return row.threads.empty() && !row.process.state.ended_abruptly();
    });
    rank.processes.erase(plain, rank.processes.end());
  }
}

}  // namespace torchprof
