#include "report/read/recording/attempts.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "collector/reader/process_state.h"
#include "collector/recording/recording_files.h"

namespace torchprof {
namespace {

using Kind = ProcessState::Kind;

// A process that is nobody's helper, with its helpers.
struct Lead {
  int rank = 0;
  const RecordingInfo* latest = nullptr;  // of its latest program
  FileHeader header{};
  ProcessState state;
  Nanos created{};  // Unix time, which unlike ticks can be compared across hosts
  Nanos last_seen{};
  std::vector<const RecordingInfo*> recordings;

  [[nodiscard]] bool has_rank() const { return header.rank_source != RankSource::kNone; }
  [[nodiscard]] bool ended_before(const Lead& other) const { return last_seen <= other.created; }
  // A forked process leaves by _exit as a matter of course.
  [[nodiscard]] bool failed() const {
    return state.is(Kind::kKilled) || state.exit_status.value_or(0) != 0 ||
           (state.is(Kind::kVanished) && header.forked == 0);
  }
};

Lead lead_of(int rank, const ProcessImages& images) {
  const RecordingInfo& last = images.back();
  const ProcessState state = state_of(last);
  const ClockLine clock(last.header.first_anchor, last.last_anchor);
  const Ticks last_seen = std::max({last.last_anchor.ticks, last.header.step_begin, last.header.reaped});
  return {rank,
          &last,
          last.header,
          state,
          creation_time(images.front().path.filename().string()),
          state.is(Kind::kRunning) ? Nanos::max() : clock.unix_time(last_seen)};
}

// Nothing noted when a vanished process ended, so its last event stands for that. Reading the events is slow,
// and matters only where a rank has several leads.
void find_last_events(std::vector<Lead>& leads) {
  std::map<int, size_t> leads_of_rank;
  for (const Lead& lead : leads) ++leads_of_rank[lead.rank];
  for (Lead& lead : leads) {
    if (leads_of_rank[lead.rank] == 1 || !lead.state.is(Kind::kVanished) || !lead.failed()) continue;
    const ClockLine clock(lead.header.first_anchor, lead.latest->last_anchor);
    lead.last_seen = std::max(lead.last_seen, clock.unix_time(read_recording(*lead.latest).end));
  }
}

// Oldest first.
std::vector<Lead> find_leads(const std::map<int, std::vector<ProcessImages>>& ranks) {
  std::multimap<Nanos, std::pair<int, const ProcessImages*>> by_age;
  for (const auto& [rank, members] : ranks) {
    for (const ProcessImages& images : members)
      by_age.emplace(creation_time(images.front().path.filename().string()), std::pair(rank, &images));
  }
  std::vector<Lead> leads;
  std::map<std::pair<decltype(FileHeader::host), int32_t>, size_t> lead_of_process;
  for (const auto& [created, process] : by_age) {
    const auto& [rank, images] = process;
    const FileHeader& header = images->back().header;
    const auto leader = lead_of_process.find({header.host, header.helper_of});
    const size_t position =
        header.helper_of != 0 && leader != lead_of_process.end() ? leader->second : leads.size();
    if (position == leads.size()) leads.push_back(lead_of(rank, *images));
    lead_of_process[{header.host, header.pid}] = position;
    for (const RecordingInfo& image : *images) leads[position].recordings.push_back(&image);
  }
  find_last_events(leads);
  return leads;
}

bool same_launch(const Lead& a, const Lead& b) { return a.header.run_started == b.header.run_started; }

// Each node's torchrun keeps a count of its own.
bool has_more_restarts(const Lead& later, const Lead& earlier) {
  const FileHeader& before = earlier.header;
  const FileHeader& after = later.header;
  return before.host == after.host && before.top == after.top && before.restarts_plus_one != 0 &&
         after.restarts_plus_one > before.restarts_plus_one;
}

// torchrun does not count a restart that follows a change of nodes, and a script that retries counts nothing.
// With `overlaps`, some process of the attempt was still running when `later` began.
bool replaces(const Lead& later, const Lead& earlier, bool overlaps) {
  const FileHeader& before = earlier.header;
  const FileHeader& after = later.header;
  // An older release recorded none of the evidence.
  if (later.rank != earlier.rank || after.created == Ticks{}) return false;
  if (has_more_restarts(later, earlier)) return true;
  if (!earlier.ended_before(later)) return false;
  const bool same_place = earlier.has_rank() && before.rank_source == after.rank_source;
  // A killed node keeps a run from being set aside, so the next command of that name joins it.
  if (!same_launch(later, earlier)) return same_place || !overlaps;
  if (same_place && earlier.state.is(Kind::kUnknown)) return true;
  // A pool kills its workers and starts others as a matter of course.
  return (same_place || before.run_by_shell != 0) && before.program_hash == after.program_hash &&
         earlier.failed();
}

using Attempt = std::vector<const Lead*>;

// The attempt that `later` begins by replacing `earlier`. Takes out of `previous` the ranks that came early
// for it.
Attempt next_attempt(Attempt& previous, const Lead& earlier, const Lead& later) {
  const auto came_early = [&](const Lead* lead) {
    return has_more_restarts(*lead, earlier) || (lead->has_rank() && lead != &earlier &&
                                                 earlier.ended_before(*lead) && !lead->ended_before(later));
  };
  const auto went_with_earlier = [&](const Lead* lead) {
    return lead == &earlier ||
           (!same_launch(later, earlier) && same_launch(*lead, earlier) && lead->ended_before(later)) ||
           (lead->has_rank() && lead->ended_before(later) && !lead->ended_before(earlier));
  };
  Attempt next;
  std::ranges::copy_if(previous, std::back_inserter(next),
                       [&](const Lead* lead) { return came_early(lead) || !went_with_earlier(lead); });
  std::erase_if(previous, came_early);
  return next;
}

std::string ending_of(const RecordingInfo& main) {
  const std::vector<RecordedStep> steps = read_outline(main).steps;
  const int64_t count = steps.empty() ? 0 : steps.back().record.index + 1;
  return state_of(main).predicate() +
         (count == 0 ? "" : fmt::format(" after {} step{}", count, count == 1 ? "" : "s"));
}

// Ranks that ended alike are named together.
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
  for (const auto& [state, alike] : by_state) {
    const auto& [first, numbers] = alike;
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
  const std::vector<Lead> leads = find_leads(ranks);
  std::vector<Attempt> attempts(1);
  for (const Lead& lead : leads) {
    Attempt& current = attempts.back();
    const bool overlaps =
        std::ranges::any_of(current, [&](const Lead* other) { return !other->ended_before(lead); });
    const auto replaced =
        std::ranges::find_if(current, [&](const Lead* other) { return replaces(lead, *other, overlaps); });
    if (replaced != current.end()) {
      const Lead* earlier = *replaced;
      // A rank that was slow to die has been carried over from the attempt that it belongs to.
      if (attempts.size() > 1 && std::ranges::count(attempts.end()[-2], earlier) != 0) {
        current.erase(replaced);
      } else {
        attempts.push_back(next_attempt(current, *earlier, lead));
      }
    }
    attempts.back().push_back(&lead);
  }
  std::vector<std::vector<RecordingInfo>> split;
  for (const Attempt& attempt : attempts) {
    std::set<std::filesystem::path> files;
    for (const Lead* lead : attempt) {
      for (const RecordingInfo* info : lead->recordings) files.insert(info->path);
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
