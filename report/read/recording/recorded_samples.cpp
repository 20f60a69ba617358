#include "report/read/recording/recorded_samples.h"

#include <fmt/format.h>

#include "collector/base/text.h"
#include "report/read/recording/recorded_stacks.h"

namespace torchprof {
namespace {

constexpr double kNotableDropShare = 0.05;
constexpr int64_t kMinNotableDrops = 20;

bool is_same_process(const FileHeader& a, const FileHeader& b) {
  return a.host == b.host && a.pid == b.pid && a.birth == b.birth;
}

// A forked process still has its parent's frames, which it will never return to. They are cut off.
class ForkedStacks {
 public:
  explicit ForkedStacks(Stacks& stacks) : stacks_(stacks) {}

  StackIndex without_parent(StackIndex stack) {
    std::vector<StackIndex> inner;
    for (; stack != StackIndex::kNone && !known_.contains(stack); stack = stacks_[stack].caller) {
      inner.push_back(stack);
      const Frame& frame = stacks_[stacks_[stack].frame];
      if (frame.function.ends_with("_bootstrap") && frame.file.ends_with("multiprocessing/process.py")) {
        stack = StackIndex::kNone;
        break;
      }
    }
    StackIndex cut = known_[stack];
    for (; !inner.empty(); inner.pop_back())
      cut = known_[inner.back()] = stacks_.intern(Call{cut, stacks_[inner.back()].frame});
    return cut;
  }

 private:
  Stacks& stacks_;
  std::unordered_map<StackIndex, StackIndex> known_;
};

SampledProcess read_sampled_process(const Recording& recording, const ClockLine& clock, Profile& profile) {
  const FileHeader& header = recording.info.header;
  Samples& all = profile.samples;
  const StackIndices stacks(recording, all.stacks, profile.notices, profile.quotes.get());
  ForkedStacks forked(all.stacks);
  SampledProcess process{.pid = header.pid,
                         .has_own_steps = header.steps_begun > 0,
                         .life = unix_interval(clock, {recording.info.begin(), recording.end})};
  std::map<int64_t, SampledThread> threads;
  for (const SampleRecord& record : recording.samples) {
    const Interval time = unix_interval(clock, record.time);
    const Nanos spent = std::min(clock.length(record.ticks), time.length());
    const uint8_t flags = record.head.flags;
    if (record.head.tag == Tag::kCollection)
      process.collections.push_back({time, spent, record.tid, record.head.value, record.count});
    if (record.head.tag != Tag::kSample) continue;
    const StackIndex stack = stacks[StackId{record.head.value}];
    threads[record.tid].samples.push_back(
        {time, spent, header.forked != 0 ? forked.without_parent(stack) : stack,
         static_cast<ThreadState>(flags & kThreadStateMask), (flags & kHoldsGil) != 0,
         (flags & kInOperator) != 0, (flags & kCollecting) != 0, (flags & kAnomalyMode) != 0,
         (flags & kBackground) != 0});
    process.life.end = std::max(process.life.end, time.end);
    all.taken += record.count;
    all.dropped += stack == StackIndex::kNone ? record.count : 0;
  }
  for (auto& [tid, thread] : threads) {
    thread.tid = tid;
    std::ranges::stable_sort(thread.samples, {}, &Sample::start);
    for (const Sample& sample : thread.samples) {
      if (!sample.background) thread.foreground.push_back(sample);
    }
    thread.foreground = unite(std::move(thread.foreground));
    process.threads.push_back(std::move(thread));
  }
  for (const CpuRecord& record : recording.cpu)
    process.cpu.push_back({unix_interval(clock, record.time), record});
  return process;
}

void add_sampling_notices(const Recording& recording, Profile& profile) {
  const FileHeader& header = recording.info.header;
  for (const std::string& notice : recording.notices) profile.notices.push_back(valid_utf8(notice));
  if (header.siblings_removed != 0) {
    profile.notices.emplace_back(
        "The job started many workers, and only the first and the latest have their Python samples. The "
        "times of "
        "the workers' lines cover only those.");
  }
  if (header.lost_events != 0) {
    profile.notices.push_back(fmt::format(
        "Process {} lost {} Python samples for lack of room, so the times of its lines are too low.",
        header.pid, header.lost_events));
  }
}

}  // namespace

std::map<int, std::vector<RecordingInfo>> assign_sample_files(
    const std::vector<RecordingInfo>& files, const std::map<int, std::vector<ProcessImages>>& ranks) {
  std::map<std::pair<decltype(FileHeader::host), int32_t>, std::pair<int, const FileHeader*>> recorded;
  for (const auto& [rank, members] : ranks) {
    for (const ProcessImages& images : members) {
      const FileHeader& header = images.back().header;
      recorded[{header.host, header.pid}] = {rank, &header};
    }
  }
  std::map<int, std::vector<RecordingInfo>> assigned;
  for (const RecordingInfo& file : files) {
    const FileHeader& header = file.header;
    auto owner = recorded.find({header.host, header.pid});
    if (owner != recorded.end() && !is_same_process(header, *owner->second.second)) continue;
    // A process that had steps but is not among the recordings belongs to another attempt.
    for (const int32_t ancestor : header.ancestors) {
      if (owner == recorded.end() && header.steps_begun == 0) owner = recorded.find({header.host, ancestor});
    }
    if (owner != recorded.end()) assigned[owner->second.first].push_back(file);
  }
  return assigned;
}

const RecordingInfo* sample_file_of(const RecordingInfo& recording, const std::vector<RecordingInfo>& files) {
  const auto found = std::find_if(files.rbegin(), files.rend(), [&](const RecordingInfo& file) {
    return is_same_process(file.header, recording.header);
  });
  return found == files.rend() ? nullptr : &*found;
}

void add_samples(const std::vector<RecordingInfo>& files, const ProcessImages& main, const FileFacts& facts,
                 const Clocks& clocks, Profile& profile) {
  const RecordingInfo* main_file = sample_file_of(main.back(), files);
  for (const RecordingInfo& file : files) {
    Recording recording;
    try {
      recording = read_outline(file);
    } catch (const std::system_error& error) {
      // The job deletes the files of old workers.
      if (error.code() != std::errc::no_such_file_or_directory || &file == main_file) throw;
      continue;
    }
    recording.library_folders = facts.library_folders;
    recording.cells = facts.cells;
    profile.samples.processes.push_back(read_sampled_process(recording, clocks.line(file), profile));
    profile.samples.processes.back().is_main = &file == main_file;
    add_sampling_notices(recording, profile);
  }
  const Samples& samples = profile.samples;
  if (samples.dropped >= kMinNotableDrops &&
      static_cast<double>(samples.dropped) >= kNotableDropShare * static_cast<double>(samples.taken)) {
    profile.notices.push_back(fmt::format(
        "{} of {} Python samples have no line, because their stacks changed while they were being read.",
        samples.dropped, samples.taken));
  }

  const FileHeader& header = main.front().header;
  const Nanos before_anchor = header.first_anchor.monotonic - header.process_started;
  if (header.process_started <= Nanos() || header.first_anchor.monotonic <= Nanos() ||
      std::chrono::abs(before_anchor) > std::chrono::years(10))
    return;
  Interval run{clocks.line(main.front()).unix_time(header.first_anchor.ticks) - before_anchor,
               profile.life.end};
  if (const auto& period = main.front().period)
    run.start = clocks.line(main.front()).unix_time(period->begin);
  if (const SampledProcess* sampled = samples.main()) run.end = std::max(run.end, sampled->life.end);
  if (run.length() > Nanos()) profile.run = run;
}

}  // namespace torchprof
