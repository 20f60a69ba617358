#include <fmt/format.h>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "launcher/commands/commands.h"
#include "launcher/runs/find_run.h"
#include "report/io/readable.h"
#include "report/ranks/hang.h"
#include "report/read/recording/attempts.h"
#include "report/read/recording/process_record.h"
#include "report/read/recording/recorded_groups.h"
#include "report/read/recording/recorded_samples.h"
#include "report/read/recording/recorded_stacks.h"
#include "report/read/recording/run_folder.h"

namespace torchprof {
namespace {

constexpr size_t kStepsForRate = 20;
constexpr std::chrono::seconds kMinWaitShown(1);

std::string activity_of(const RecordingInfo& info) {
  if (info.running())
    return info.header.window == WindowReason::kNone ? "running, outside a window" : "running, recording";
  if (info.header.sealed != Ticks{}) return "finished";
  return state_of(info).has_ended() ? "dead" : "on another host, as last seen";
}

std::string describe_steps(const Recording& recording, const ClockLine& clock) {
  const FileHeader& header = recording.info.header;
  if (header.steps_begun == 0) return "no step yet";
  const std::vector<RecordedStep>& steps = recording.steps;
  const int64_t last_ended = steps.empty() ? header.steps_begun - 1 : steps.back().record.index;
  std::string text = fmt::format("after step {}", last_ended);
  if (header.step_begin != Ticks{} && header.sealed == Ticks{}) {
    text = fmt::format("in step {} for {}", header.steps_begun - 1,
                       readable_time(clock.length(recording.end - header.step_begin)));
  }
  if (steps.size() < 2) return text;
  const StepRecord& earlier = steps[steps.size() - 1 - std::min(kStepsForRate, steps.size() - 1)].record;
  const std::chrono::duration<double> time = clock.length(steps.back().record.end - earlier.end);
  const double rate = static_cast<double>(last_ended - earlier.index) / time.count();
  return text + (rate >= 100 ? fmt::format(", {:.0f} steps/s", rate) : fmt::format(", {:.3g} steps/s", rate));
}

void print_threads(const Recording& recording, const ClockLine& clock, std::string_view indent) {
  // An outline holds only the open spans, in the order that they began, so each thread's spans form a stack.
  std::map<ThreadId, std::vector<std::string>> stacks;
  for (const RecordedSpan& span : recording.spans) {
    const Nanos age = clock.length(recording.end - span.start.begin);
    stacks[span.start.thread].push_back(fmt::format(
        "{} ({})", readable_name(recording.names.at(span.start.name).text, 100), readable_time(age)));
  }
  for (const auto& [id, stack] : stacks) {
    const ThreadRecord& thread = recording.threads.at(id);
    fmt::print("{}thread {} ({}): {}\n", indent, thread.tid, printable(field_text(thread.name)),
               fmt::join(stack, " > "));
  }
  if (!stacks.empty() || !recording.info.running()) return;
  fmt::print("{}no thread is inside {}\n", indent,
             recording.info.header.window == WindowReason::kNone ? "a range" : "a range or an operator");
}

// Prints where each Python thread was at its latest sample, and notes the main thread's line in `progress`.
void print_lines(const RecordingInfo& file, const std::vector<std::string>& library_folders,
                 const ClockLine& clock, std::string_view indent, RankProgress& progress) {
  constexpr std::array kStates = {"running", "blocked", "waiting for the GIL", "waiting for a core"};
  Recording recording = read_outline(file);
  recording.library_folders = library_folders;
  Stacks stacks;
  std::vector<std::string> notices;
  const StackIndices indices(recording, stacks, notices);
  for (const SampleRecord& now : recording.samples) {
    const StackIndex stack = indices[StackId{now.head.value}];
    if (now.head.tag != Tag::kThreadNow || stack == StackIndex::kNone) continue;
    const Frame& innermost = stacks[stacks[stack].frame];
    const Frame own = stacks.find(stacks.own_frame(stack)).value_or(innermost);
    progress.last_seen = std::max(progress.last_seen, clock.unix_time(now.time.end));
    if (std::cmp_equal(now.tid, file.header.pid)) progress.line = own;
    fmt::print("{}thread {} {} {} at {} for {}{}\n", indent, now.tid, file.running() ? "is" : "was",
               kStates.at(now.head.flags & kThreadStateMask), readable_frame(own),
               readable_time(clock.length(now.time.end - now.time.begin)),
               own == innermost ? "" : ", inside " + readable_frame(innermost));
  }
}

void print_hang(const std::vector<RankProgress>& ranks) {
  const Hang hang =
      diagnose_hang(transformed(ranks, [](const RankProgress& rank) { return &rank; }), kMinWaitShown);
  for (const std::string& sentence : hang.waits) fmt::print("{}\n", sentence);
  for (const std::string& sentence : hang.disagreements) fmt::print("{}\n", sentence);
  if (hang.culprits.empty()) return;
  if (hang.disagreements.empty()) fmt::print("{}\n", hang.verdict);
  const RankProgress& culprit = *hang.culprits.front();
  if (culprit.line)
    fmt::print("Rank {} {} at {}.\n", culprit.rank, culprit.state.has_ended() ? "was" : "is",
               readable_frame(*culprit.line));
}

// Counting all groups together is right only if every rank is in every group, or if the groups are unknown.
void print_lagging_ranks(const std::map<int, uint64_t>& collectives, const std::vector<RankProgress>& ranks,
                         int world_size) {
  const bool has_subgroups = std::ranges::any_of(ranks, [&](const RankProgress& rank) {
    return std::ranges::any_of(rank.groups,
                               [&](const GroupProgress& group) { return group.size != world_size; });
  });
  const auto [furthest_rank, max_count] = largest_entry(collectives);
  for (const auto& [rank, count] : collectives) {
    if (count == max_count || has_subgroups) continue;
    fmt::print("rank {} is missing from a collective: it has entered {}, and rank {} has entered {}\n", rank,
               count, furthest_rank, max_count);
  }
  std::vector<int> absent;
  for (int rank = 0; rank < world_size && absent.size() < 32; ++rank) {
    if (!collectives.contains(rank)) absent.push_back(rank);
  }
  if (!absent.empty())
    fmt::print("of {} ranks, there is no recording here from rank {}\n", world_size, fmt::join(absent, ", "));
}

}  // namespace

void status(const std::string& path) {
  const RunFolder run = list_run(find_run(path));
  require_recordings(run);
  const std::vector<std::vector<RecordingInfo>> attempts = split_into_attempts(run.recordings);
  const Clocks clocks(run.all_files());
  fmt::print("{}{}\n", printable(run.path.filename().string()),
             attempts.size() > 1 ? fmt::format(", attempt {}", attempts.size()) : "");
  std::map<int, uint64_t> collectives;
  std::vector<RankProgress> ranks;
  int world_size = 0;
  for (const auto& [rank, members] : group_by_rank(attempts.back())) {
    for (const ProcessImages& images : members) {
      const RecordingInfo& info = images.back();
      const bool main = &images == members.data();
      if (!main && !info.running()) continue;
      const Recording recording = read_outline(info);
      const ClockLine clock = clocks.line(info);
      RankProgress progress{rank, read_groups(recording, clock), state_of(info),
                            clock.unix_time(recording.end)};
      if (main) {
        collectives[rank] = info.header.collectives;
        world_size = std::max(world_size, info.header.world_size);
        fmt::print("rank {}, pid {} on {}: {}; {}; {} collectives entered\n", rank, info.header.pid,
                   printable(field_text(info.header.host)), activity_of(info),
                   describe_steps(recording, clock), info.header.collectives);
      } else {
        fmt::print("  helper, pid {}: {}\n", info.header.pid, activity_of(info));
      }
      print_threads(recording, clock, main ? "  " : "    ");
      if (const RecordingInfo* file = sample_file_of(info, run.sample_files);
          file != nullptr && info.header.sealed == Ticks{})
        print_lines(*file, recording.library_folders, clocks.line(*file), main ? "  " : "    ", progress);
      if (main) ranks.push_back(std::move(progress));
    }
  }
  print_lagging_ranks(collectives, ranks, world_size);
  print_hang(ranks);
  if (!run.unseen_hosts.empty()) fmt::print("{}\n", printable(advice_on_unseen_hosts(run)));
}

}  // namespace torchprof
