#include "report/ranks/hang.h"

#include <fmt/format.h>

#include <set>

#include "report/analyse/samples/sampled_lines.h"
#include "report/ranks/rank_comparison.h"

namespace torchprof {
namespace {

struct GroupMember {
  const RankProgress* rank;
  const GroupProgress* group;

  [[nodiscard]] const LoggedCall* call(int64_t number) const {
    const auto found = std::ranges::find(group->latest, number, &LoggedCall::number);
    return found == group->latest.end() ? nullptr : &*found;
  }
  // A collective that has been queued on the GPU cannot finish before every rank has entered it.
  [[nodiscard]] Nanos time_in(const LoggedCall& call) const {
    if (call.on_host && !call.is_open) return call.length();
    return rank->state.exit_status == 0 ? Nanos() : rank->last_seen - call.start;
  }
  // gloo ends a call with an error, at once, if a rank that has not entered the call goes away.
  [[nodiscard]] bool failed_in(const LoggedCall& call) const {
    return call.on_host && !call.is_open && rank->state.exit_status > 0;
  }
};
using GroupMembers = std::vector<GroupMember>;

// Some ranks wait for others in one call.
struct GroupWait {
  std::string group;
  size_t group_size = 0;
  GroupMembers waiting;
  GroupMembers missing;
  const LoggedCall* call = nullptr;
  Nanos longest{};
  bool is_message = false;

  [[nodiscard]] std::string place() const {
    return is_message
               ? fmt::format("{} in {}", readable_name(call->kind), group)
               : fmt::format("{}, collective {} of {}", readable_name(call->kind), call->number, group);
  }
};

std::string ranks_in(const GroupMembers& members) {
  return name_ranks(transformed(members, [](const GroupMember& member) { return member.rank->rank; }));
}

std::string capitalised(std::string text) {
  text[0] = static_cast<char>(std::toupper(text[0]));
  return text;
}

std::string name_of_group(const GroupMembers& members) {
  const std::string& name = members.front().group->name;
  return name == "0" ? "the default group"
                     : fmt::format("group {} ({})", readable_name(name), ranks_in(members));
}

std::string describe_call(const LoggedCall& call) {
  return readable_name(call.kind) + (call.size.empty() ? "" : " on " + readable_name(call.size) + " values");
}

bool is_same_call(const LoggedCall* a, const LoggedCall* b) {
  return a != nullptr && b != nullptr && a->kind == b->kind &&
         (a->size == b->size || a->size.empty() || b->size.empty());
}

// gloo starts a group's collectives on two threads, so two that were issued together may be logged in either
// order.
bool agree(const GroupMember& a, const GroupMember& b, int64_t number) {
  if (a.call(number) == nullptr || b.call(number) == nullptr || is_same_call(a.call(number), b.call(number)))
    return true;
  return std::ranges::any_of(std::array{number - 1, number + 1}, [&](int64_t other) {
    const auto overlaps = [&](const GroupMember& member) {
      return member.call(std::max(number, other))->start < member.call(std::min(number, other))->end;
    };
    return is_same_call(a.call(number), b.call(other)) && is_same_call(a.call(other), b.call(number)) &&
           (overlaps(a) || overlaps(b));
  });
}

class HangDiagnosis {
 public:
  HangDiagnosis(const std::vector<const RankProgress*>& ranks, Nanos min_wait) : min_wait_(min_wait) {
    std::map<std::pair<std::string_view, int>, GroupMembers> groups;
    for (const RankProgress* rank : ranks) {
      for (const GroupProgress& group : rank->groups)
        groups[{group.name, group.ordinal}].push_back({rank, &group});
    }
    for (const auto& [key, members] : groups) {
      // A job that sets up its groups a second time may give one name to different groups.
      if (std::ssize(members) > members.front().group->size) continue;
      find_disagreement(members);
      find_wait(members);
      find_message_waits(members);
    }
    for (const GroupWait& wait : waits_) hang_.waits.push_back(describe(wait));
    if (hang_.culprits.empty()) find_culprits();
  }

  Hang take() && { return std::move(hang_); }

 private:
  void find_disagreement(const GroupMembers& members) {
    const auto entered = [](const GroupMember& member) { return member.group->entered(); };
    const GroupMember& furthest = *std::ranges::max_element(members, {}, entered);
    for (const LoggedCall& call : furthest.group->latest) {
      if (std::ranges::all_of(members,
                              [&](const GroupMember& other) { return agree(furthest, other, call.number); }))
        continue;
      std::map<std::string, GroupMembers> by_call;
      for (const GroupMember& member : members) {
        if (const LoggedCall* own = member.call(call.number)) by_call[describe_call(*own)].push_back(member);
      }
      std::vector<std::pair<std::string, GroupMembers>> sides(by_call.begin(), by_call.end());
      keep_largest(sides, sides.size(), [](const auto& side) {
        return std::pair(side.second.size(), -side.second.front().rank->rank);
      });
      constexpr size_t kMaxSides = 4;
      const auto parts = transformed(first_n(sides, kMaxSides), [](const auto& side) {
        return fmt::format("{} called {}", ranks_in(side.second), side.first);
      });
      hang_.disagreements.push_back(fmt::format("The ranks disagree on collective {} of {}: {}.", call.number,
                                                name_of_group(members), fmt::join(parts, "; ")));
      if (hang_.culprits.empty()) blame(sides.back().second, hang_.disagreements.back());
      return;
    }
  }

  void find_wait(const GroupMembers& members) {
    const int64_t least =
        std::ranges::min(transformed(members, [](const GroupMember& each) { return each.group->entered(); }));
    GroupWait wait{name_of_group(members), members.size()};
    for (const GroupMember& member : members) {
      Nanos longest{};
      for (const LoggedCall& call : member.group->latest)
        longest = std::max(longest, call.number > least ? member.time_in(call) : Nanos());
      if (member.group->entered() == least ||
          (longest < min_wait_ && !member.failed_in(member.group->latest.back())))
        continue;
      wait.waiting.push_back(member);
      if (wait.call != nullptr && longest <= wait.longest) continue;
      wait.longest = longest;
      wait.call = member.call(least + 1) != nullptr ? member.call(least + 1) : member.group->latest.data();
    }
    if (wait.waiting.empty()) return;
    std::ranges::copy_if(members, std::back_inserter(wait.missing), [&](const GroupMember& member) {
      return member.group->entered() == least && was_seen_after(*member.rank, *wait.call);
    });
    if (!wait.missing.empty()) waits_.push_back(std::move(wait));
  }

  void find_message_waits(const GroupMembers& members) {
    for (const GroupMember& member : members) {
      const std::optional<LoggedCall>& message = member.group->message;
      if (!message || member.time_in(*message) < min_wait_) continue;
      const bool went_on = std::ranges::any_of(member.rank->groups, [&](const GroupProgress& group) {
        return (!group.latest.empty() && group.latest.back().serial > message->serial) ||
               (group.message && group.message->serial > message->serial);
      });
      // A message that ended long before its rank was last seen has arrived.
      const bool arrived =
          !message->is_open && (!member.rank->state.has_ended() || member.rank->state.exit_status == 0);
      const auto peer =
          std::ranges::find(members, message->peer, [](const GroupMember& each) { return each.group->rank; });
      if (!went_on && !arrived && peer != members.end() && was_seen_after(*peer->rank, *message))
        waits_.push_back(
            {name_of_group(members), 2, {member}, {*peer}, &*message, member.time_in(*message), true});
    }
  }

  // Another host's recording may be a copy from before the call.
  [[nodiscard]] bool was_seen_after(const RankProgress& rank, const LoggedCall& call) const {
    return !rank.state.is(ProcessState::Kind::kUnknown) || rank.last_seen >= call.start + min_wait_;
  }

  static std::string describe(const GroupWait& wait) {
    const bool is_one = wait.waiting.size() == 1;
    const RankProgress& first = *wait.waiting.front().rank;
    return fmt::format("{} {} for {} in {}{}, for {}.", capitalised(ranks_in(wait.waiting)),
                       first.state.has_ended() ? "waited"
                       : is_one                ? "has waited"
                                               : "have waited",
                       ranks_in(wait.missing), wait.place(),
                       first.line ? ", at " + readable_frame(*first.line) : "", readable_time(wait.longest));
  }

  void blame(const GroupMembers& members, std::string verdict) {
    hang_.culprits = transformed(members, &GroupMember::rank);
    hang_.verdict = std::move(verdict);
  }

  [[nodiscard]] const GroupWait* wait_of(const RankProgress* rank) const {
    const auto found = std::ranges::find_if(waits_, [&](const GroupWait& wait) {
      return std::ranges::count(wait.waiting, rank, &GroupMember::rank) != 0;
    });
    return found == waits_.end() ? nullptr : &*found;
  }

  // Whether the rank made fewer calls on its way to this wait than on its way to the group's call before.
  static bool took_short_cut(const RankProgress* rank, const GroupWait& wait) {
    const GroupMember& member = *std::ranges::find(wait.waiting, rank, &GroupMember::rank);
    const int64_t number = wait.call->number;
    const std::array calls = {member.call(number - 2), member.call(number - 1), member.call(number)};
    return !wait.is_message && std::ranges::count(calls, nullptr) == 0 &&
           calls[2]->serial - calls[1]->serial < calls[1]->serial - calls[0]->serial;
  }

  // Whether this wait outlasted the missing rank, or was cut short because the rank went away.
  [[nodiscard]] bool has_left(const GroupMember& missing, const GroupWait& wait) const {
    const RankProgress& rank = *missing.rank;
    if (!rank.state.has_ended() || std::ranges::count(wait.missing, &rank, &GroupMember::rank) == 0)
      return false;
    return rank.state.exit_status == 0 || wait.longest < min_wait_ ||
           rank.last_seen + min_wait_ <= wait.call->start + wait.longest;
  }

  void find_culprits() {
    if (waits_.empty()) return;
    std::set<int> waiting;
    for (const GroupWait& wait : waits_) {
      for (const GroupMember& member : wait.waiting) waiting.insert(member.rank->rank);
    }
    std::map<int, GroupMember> roots;
    for (const GroupWait& wait : waits_) {
      for (const GroupMember& member : wait.missing) {
        if (!waiting.contains(member.rank->rank)) roots.emplace(member.rank->rank, member);
      }
    }
    if (!roots.empty()) {
      const GroupMembers members = values_of(roots);
      const std::string others = name_ranks({waiting.begin(), waiting.end()});
      const auto left = std::ranges::find_if(
          waits_, [&](const GroupWait& wait) { return has_left(members.front(), wait); });
      if (left != waits_.end()) {
        hang_.culprit_left = true;
        return blame({members.front()}, fmt::format("Rank {} ended before {}, and so held up {}.",
                                                    members.front().rank->rank, left->place(), others));
      }
      return blame(members,
                   fmt::format("{} {} up {}, and {} in no collective.", capitalised(ranks_in(members)),
                               members.size() == 1 ? "holds" : "hold", others,
                               members.size() == 1 ? "is itself waiting" : "are themselves waiting"));
    }
    // Every rank that is waited for waits too. The ranks that broke their habit, or else the fewest, skipped
    // a call.
    const GroupWait& skipped = *std::ranges::min_element(waits_, {}, [&](const GroupWait& wait) {
      const RankProgress* first = wait.missing.front().rank;
      return std::tuple(!took_short_cut(first, *wait_of(first)), wait.missing.size() * 2 > wait.group_size,
                        wait.group_size, wait.missing.size());
    });
    hang_.is_deadlock = true;
    const std::string omission =
        skipped.is_message ? fmt::format("did not answer {}'s", ranks_in(skipped.waiting)) : "skipped";
    blame(skipped.missing,
          fmt::format("The ranks are deadlocked: {} {} {}, and went on to {}.", ranks_in(skipped.missing),
                      omission, skipped.place(), wait_of(skipped.missing.front().rank)->place()));
  }

  Nanos min_wait_;
  std::vector<GroupWait> waits_;
  Hang hang_;
};

}  // namespace

Hang diagnose_hang(const std::vector<const RankProgress*>& ranks, Nanos min_wait) {
  return HangDiagnosis(ranks, min_wait).take();
}

RankProgress progress_of(const Profile& profile, const RunPhases& phases) {
  RankProgress progress{profile.rank, profile.groups, profile.main().state,
                        profile.run.value_or(profile.life).end};
  if (profile.groups.empty()) return progress;
  Nanos since = profile.life.start;
  for (const GroupProgress& group : profile.groups) {
    if (!group.latest.empty()) since = std::max(since, group.latest.back().start);
    if (group.message) since = std::max(since, group.message->start);
  }
  LineTotals lines(phases.stacks());
  phases.each_sample({{since, Nanos::max()}},
                     [&](const Sample& sample, Nanos time) { lines.add(sample, time); });
  if (const std::vector<SampledLine> longest = lines.longest_first(); !longest.empty()) {
    progress.line = longest.front().line;
    progress.library = longest.front().library;
  }
  return progress;
}

}  // namespace torchprof
