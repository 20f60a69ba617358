#include "report/ranks/matching.h"

#include <fmt/format.h>

#include <set>

namespace torchprof {
namespace {

// Clock error can make one rank appear to finish a collective this long before another starts it.
constexpr std::chrono::milliseconds kClockError(1);

struct Member {
  size_t position = 0;  // index into the summary's ranks
  Calls calls;
};

// Whether the calls, paired off in order, can be the same collectives.
bool can_match(const Summary& summary, const CollectiveKind& kind, const std::vector<Member>& members) {
  const size_t count = members.front().calls.size();
  if (std::ranges::any_of(members, [&](const Member& each) { return each.calls.size() != count; }))
    return false;
  if (kind.sync != SyncKind::kAll) return true;
  const RankSummary& first = summary.ranks[members.front().position];
  // Hosts' clocks drift in a long run, so a known group and step are accepted without comparing times.
  const bool skip_time_check = !kind.group.empty() && first.collectives->has_steps;
  for (size_t i = 0; i < count; ++i) {
    Interval shared{Nanos::min(), Nanos::max()};
    for (const Member& member : members) {
      const RankSummary& rank = summary.ranks[member.position];
      const bool same_clock = &rank == &first || (!host_of(first).empty() && host_of(rank) == host_of(first));
      if (!same_clock && skip_time_check) continue;
      const std::optional<ClockOffset>& clock = rank.collectives->clock;
      if (!same_clock && (!clock || !first.collectives->clock)) continue;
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
  const bool one_is_last = std::ranges::count(members, shortest, length) == 1;
  for (const Member& member : members) {
    const Nanos own = member.calls[call]->exposed_waiting();
    RankTotals& total = totals[member.position];
    total.lateness += (all - own) / (std::ssize(members) - 1) - own;
    total.last_arrivals += one_is_last && length(member) == shortest ? 1 : 0;
    ++total.calls;
  }
}

// Whether the sends, paired off in order with the receives, can be the same messages.
bool can_pair(const Summary& summary, const Member& sender, const Member& receiver) {
  if (sender.calls.size() != receiver.calls.size() || sender.position == receiver.position) return false;
  const std::string& host = host_of(summary.ranks[sender.position]);
  const bool same_clock = !host.empty() && host == host_of(summary.ranks[receiver.position]);
  for (size_t i = 0; i < sender.calls.size(); ++i) {
    const CollectiveCall& send = *sender.calls[i];
    const CollectiveCall& receive = *receiver.calls[i];
    // A buffered send may end before its receive starts, but a receive cannot end before its send starts.
    if (send.bytes != receive.bytes || (same_clock && send.start > receive.end + kClockError)) return false;
  }
  return true;
}

// NCCL has no tags, so the messages from one rank to another in one group arrive in order.
void match_messages(Summary& summary, const std::vector<size_t>& positions, int64_t number) {
  // The key is the group, the sender's rank and the receiver's rank. The value is the sender and the
  // receiver.
  std::map<std::tuple<std::string_view, int, int>, std::array<Member, 2>> routes;
  for (const size_t position : positions) {
    RankCollectives& rank = *summary.ranks[position].collectives;
    const int own = summary.ranks[position].rank;
    for (CollectiveCall& call : rank.rounds.at(number).calls) {
      const CollectiveKind& kind = rank.kinds[call.kind];
      if (kind.sync != SyncKind::kPair || !call.peer) continue;
      Member& member =
          call.sends ? routes[{kind.group, own, *call.peer}][0] : routes[{kind.group, *call.peer, own}][1];
      member.position = position;
      member.calls.push_back(&call);
    }
  }
  for (const auto& [route, ends] : routes) {
    if (!can_pair(summary, ends[0], ends[1])) continue;
    const std::vector<Member> members(ends.begin(), ends.end());
    for (size_t i = 0; i < ends[0].calls.size(); ++i) measure_waiting(members, i, summary.comparison->ranks);
  }
}

// Matches all of a round's collectives or none, so that every compared step is complete.
bool match_round(Summary& summary, const std::vector<size_t>& positions, int64_t number) {
  std::map<const CollectiveKind*, std::vector<Member>, ByValue> kinds;
  for (const size_t position : positions) {
    for (auto& [kind, calls] : calls_by_kind(*summary.ranks[position].collectives, number))
      kinds[kind].push_back({position, std::move(calls)});
  }
  // A group consists of the ranks that used it. An unknown group is assumed to include every rank.
  std::map<std::pair<std::string_view, std::string_view>, std::set<size_t>> groups;
  for (const auto& [kind, members] : kinds) {
    for (const Member& member : members) groups[{kind->group, kind->members}].insert(member.position);
  }
  for (const auto& [kind, members] : kinds) {
    const size_t expected =
        kind->group.empty() ? positions.size() : groups[{kind->group, kind->members}].size();
    if (members.size() != expected || !can_match(summary, *kind, members)) return false;
  }
  for (const auto& [kind, members] : kinds) {
    for (size_t i = 0; members.size() > 1 && i < members.front().calls.size(); ++i)
      measure_waiting(members, i, summary.comparison->ranks);
  }
  match_messages(summary, positions, number);
  for (const size_t position : positions)
    summary.ranks[position].collectives->rounds.at(number).compared = true;
  return true;
}

}  // namespace

void match_ranks(Summary& summary) {
  std::map<int64_t, std::vector<size_t>> ranks_by_round;
  std::vector<int> with_rounds;
  for (size_t i = 0; i < summary.ranks.size(); ++i) {
    for (const auto& [number, round] : summary.ranks[i].collectives->rounds)
      ranks_by_round[number].push_back(i);
    if (!summary.ranks[i].collectives->rounds.empty()) with_rounds.push_back(summary.ranks[i].rank);
  }
  if (with_rounds.size() < 2) return;
  const auto rank_count = [](const auto& entry) { return entry.second.size(); };
  const std::vector<size_t> positions = std::ranges::max_element(ranks_by_round, {}, rank_count)->second;
  if (positions.size() < 2) {
    return summary.add_notice(
        "The ranks were not compared: they have no recorded step in common or, in a program without steps, "
        "they recorded different numbers of collectives.");
  }
  int64_t shared = 0;
  int64_t& matched = summary.comparison->rounds;
  for (const auto& [number, ranks] : ranks_by_round) {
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
        "Only {} of {} steps are compared between ranks: the other steps' collectives did not match.",
        matched, shared));
  }
  for (const size_t position : positions) {
    summary.comparison->ranks[position].compared = summary.comparison->ranks[position].calls > 0;
    std::erase(with_rounds, summary.ranks[position].rank);
  }
  // Steps that hold only sends and receives without a known peer compare nothing.
  if (std::ranges::none_of(summary.comparison->ranks, &RankTotals::compared)) matched = 0;
  if (!with_rounds.empty()) {
    summary.add_notice(fmt::format("The comparison of ranks leaves out {}, which recorded different steps.",
                                   name_ranks(with_rounds)));
  }
}

}  // namespace torchprof
