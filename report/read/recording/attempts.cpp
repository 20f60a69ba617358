#include "report/read/recording/attempts.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "collector/reader/process_state.h"
#include "collector/recording/recording_files.h"

namespace torchprof {
namespace {

using Kind = ProcessState::Kind;

// A process that is not a helper of another process, together with its own helpers.
struct Leader {
  int rank = 0;
  const RecordingInfo* latest = nullptr;  // the recording of the last program that the process exec'd
  FileHeader header{};
  ProcessState state;
  Nanos created{};  // Unix time, which unlike ticks can be compared across hosts
  Nanos last_seen{};
  std::vector<const RecordingInfo*> recordings;

  [[nodiscard]] bool has_rank() const { return header.rank_source != RankSource::kNone; }
  [[nodiscard]] bool ended_before(const Leader& other) const { return last_seen <= other.created; }
  // Forked processes normally end with _exit, so vanishing is not a failure for them.
  [[nodiscard]] bool failed() const {
    return state.is(Kind::kKilled) || state.exit_status.value_or(0) != 0 ||
           (state.is(Kind::kVanished) && header.forked == 0);
  }
};

Leader make_leader(int rank, const ProcessImages& images) {
  const RecordingInfo& last = images.back();
  const ProcessState state = state_of(last);
  const ClockLine clock(last.header.first_anchor, last.last_anchor);
  const Ticks last_seen = std::max({last.last_anchor.ticks, last.header.step_begin, last.header.reaped});
  const Nanos created = creation_time(images.front().path.filename().string());
  const Nanos last_time = state.is(Kind::kRunning) ? Nanos::max() : clock.unix_time(last_seen);
  return {rank, &last, last.header, state, created, last_time};
}

// A vanished process has no recorded end time, so its last event is used. Reading events is slow, so this is
// done only for ranks that have several leaders.
void find_last_events(std::vector<Leader>& leaders) {
  std::map<int, size_t> leaders_of_rank;
  for (const Leader& leader : leaders) ++leaders_of_rank[leader.rank];
  for (Leader& leader : leaders) {
    if (leaders_of_rank[leader.rank] == 1 || !leader.state.is(Kind::kVanished) || !leader.failed()) continue;
    const ClockLine clock(leader.header.first_anchor, leader.latest->last_anchor);
    leader.last_seen = std::max(leader.last_seen, clock.unix_time(read_recording(*leader.latest).end));
  }
}

// Oldest first.
std::vector<Leader> find_leaders(const std::map<int, std::vector<ProcessImages>>& ranks) {
  std::multimap<Nanos, std::pair<int, const ProcessImages*>> by_age;
  for (const auto& [rank, members] : ranks) {
    for (const ProcessImages& images : members)
      by_age.emplace(creation_time(images.front().path.filename().string()), std::pair(rank, &images));
  }
  std::vector<Leader> leaders;
  std::map<std::pair<decltype(FileHeader::host), int32_t>, size_t> leader_of_process;
  for (const auto& [created, process] : by_age) {
    const auto& [rank, images] = process;
    const FileHeader& header = images->back().header;
    const auto parent = leader_of_process.find({header.host, header.helper_of});
    const size_t position =
        header.helper_of != 0 && parent != leader_of_process.end() ? parent->second : leaders.size();
    if (position == leaders.size()) leaders.push_back(make_leader(rank, *images));
    leader_of_process[{header.host, header.pid}] = position;
    for (const RecordingInfo& image : *images) leaders[position].recordings.push_back(&image);
  }
  find_last_events(leaders);
  return leaders;
}

bool same_launch(const Leader& a, const Leader& b) { return a.header.run_started == b.header.run_started; }

// Each node's torchrun counts restarts separately, so only counts from the same torchrun are comparable.
bool has_more_restarts(const Leader& later, const Leader& earlier) {
  const FileHeader& before = earlier.header;
  const FileHeader& after = later.header;
  return before.host == after.host && before.top == after.top && before.restarts_plus_one != 0 &&
         after.restarts_plus_one > before.restarts_plus_one;
}

// Whether `later` is a restart of `earlier`. The restart count is not enough: torchrun does not count
// restarts after a change of nodes, and retry scripts count none. `overlaps` is true if a process of the
// current attempt was still running when `later` began.
bool replaces(const Leader& later, const Leader& earlier, bool overlaps) {
  const FileHeader& before = earlier.header;
  const FileHeader& after = later.header;
  // Recordings from older releases lack the header fields used below.
  if (later.rank != earlier.rank || after.created == Ticks{}) return false;
  if (has_more_restarts(later, earlier)) return true;
  if (!earlier.ended_before(later)) return false;
  const bool same_rank_source = earlier.has_rank() && before.rank_source == after.rank_source;
  // A run with a killed node is not archived, so the next command with the same run name adds to that run.
  if (!same_launch(later, earlier)) return same_rank_source || !overlaps;
  if (same_rank_source && earlier.state.is(Kind::kUnknown)) return true;
  // Process pools routinely kill and replace workers, which is not a restart.
  return (same_rank_source || before.run_by_shell != 0) && before.program_hash == after.program_hash &&
         earlier.failed();
}

using Attempt = std::vector<const Leader*>;

// Returns the members of `previous` that carry over to the attempt in which `later` replaces `earlier`. Ranks
// that restarted before `later` belong only to the new attempt, and are removed from `previous`.
Attempt next_attempt(Attempt& previous, const Leader& earlier, const Leader& later) {
  const auto restarted_early = [&](const Leader* leader) {
    return has_more_restarts(*leader, earlier) ||
           (leader->has_rank() && leader != &earlier && earlier.ended_before(*leader) &&
            !leader->ended_before(later));
  };
  const auto ended_with_earlier = [&](const Leader* leader) {
    return leader == &earlier ||
           (!same_launch(later, earlier) && same_launch(*leader, earlier) && leader->ended_before(later)) ||
           (leader->has_rank() && leader->ended_before(later) && !leader->ended_before(earlier));
  };
  Attempt next;
  std::ranges::copy_if(previous, std::back_inserter(next), [&](const Leader* leader) {
    return restarted_early(leader) || !ended_with_earlier(leader);
  });
  std::erase_if(previous, restarted_early);
  return next;
}

std::string ending_of(const RecordingInfo& main) {
  const std::vector<RecordedStep> steps = read_outline(main).steps;
  const int64_t count = steps.empty() ? 0 : steps.back().record.index + 1;
  return state_of(main).predicate() +
         (count == 0 ? "" : fmt::format(" after {} step{}", count, count == 1 ? "" : "s"));
}

// Describes how an attempt ended, grouping the ranks that ended in the same way.
std::string endings_of(const std::vector<RecordingInfo>& attempt) {
  constexpr size_t kMaxEndings = 4;
  const auto ranks = group_by_rank(attempt);
  if (ranks.size() == 1) return "the job " + ending_of(ranks.begin()->second.front().back());
  std::map<std::string, std::pair<const RecordingInfo*, std::vector<int>>> by_state;
  for (const auto& [rank, members] : ranks) {
    const RecordingInfo& main = members.front().back();
    by_state.try_emplace(state_of(main).predicate(), &main, std::vector<int>())
        .first->second.second.push_back(rank);
  }
  std::vector<std::string> parts;
  for (const auto& [state, group] : by_state) {
    const auto& [first, numbers] = group;
    const size_t others = numbers.size() - 1;
    if (parts.size() == kMaxEndings) break;
    parts.push_back(fmt::format("rank {} {}{}", numbers.front(), ending_of(*first),
                                others == 0 ? "" : fmt::format(" ({} more ended that way)", others)));
  }
  return fmt::format("{}", fmt::join(parts, ", and "));
}

}  // namespace

std::vector<std::vector<RecordingInfo>> split_into_attempts(const std::vector<RecordingInfo>& recordings) {
  const auto ranks = group_by_rank(recordings);
  const std::vector<Leader> leaders = find_leaders(ranks);
  std::vector<Attempt> attempts(1);
  for (const Leader& leader : leaders) {
    Attempt& current = attempts.back();
    const bool overlaps =
        std::ranges::any_of(current, [&](const Leader* other) { return !other->ended_before(leader); });
    const auto replaced = std::ranges::find_if(
        current, [&](const Leader* other) { return replaces(leader, *other, overlaps); });
    if (replaced != current.end()) {
      const Leader* earlier = *replaced;
      // `earlier` exited late and was carried over from the previous attempt, so this is not a new restart.
      if (attempts.size() > 1 && std::ranges::count(attempts.end()[-2], earlier) != 0) {
        current.erase(replaced);
      } else {
        attempts.push_back(next_attempt(current, *earlier, leader));
      }
    }
    attempts.back().push_back(&leader);
  }
  std::vector<std::vector<RecordingInfo>> split;
  for (const Attempt& attempt : attempts) {
    std::set<std::filesystem::path> files;
    for (const Leader* leader : attempt) {
      for (const RecordingInfo* info : leader->recordings) files.insert(info->path);
    }
    std::ranges::copy_if(recordings, std::back_inserter(split.emplace_back()),
                         [&](const RecordingInfo& info) { return files.contains(info.path); });
  }
  return split;
}

std::string describe_attempts(const std::vector<std::vector<RecordingInfo>>& attempts, size_t shown) {
  constexpr size_t kMaxDescribed = 5;
  std::string text =
      fmt::format("The job was restarted. This report shows attempt {} of {}.", shown, attempts.size());
  const size_t first = attempts.size() - std::min(attempts.size(), kMaxDescribed + 1) + 1;
  for (size_t number = first; number <= attempts.size(); ++number) {
    if (number != shown) text += fmt::format(" In attempt {}, {}.", number, endings_of(attempts[number - 1]));
  }
  return text + " `torchprof report --attempt N -o DIR` shows another attempt.";
}

}  // namespace torchprof
