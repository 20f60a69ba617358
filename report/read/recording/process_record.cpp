#include "report/read/recording/process_record.h"

#include <fmt/format.h>
#include <malloc.h>

#include "collector/base/host.h"
#include "collector/base/large_vector.h"
#include "collector/base/text.h"
#include "collector/recording/markers.h"
#include "collector/recording/range_totals.h"
#include "collector/recording/server_steps.h"
#include "report/io/readable.h"
#include "report/prepare/backward_links.h"
#include "report/prepare/compilations.h"
#include "report/prepare/gpu_facts.h"
#include "report/prepare/nesting.h"
#include "report/read/recording/recorded_gpu.h"
#include "report/read/recording/recorded_groups.h"
#include "report/read/recording/recorded_inputs.h"
#include "report/read/recording/recorded_memory.h"
#include "report/read/recording/recorded_requests.h"

namespace torchprof {
namespace {

struct ThreadTrack {
  const ThreadRecord* thread = nullptr;
  size_t track = 0;
};

// Creates a track for each thread that has spans, and reserves its capacity. Threads with one tid share it.
std::unordered_map<ThreadId, ThreadTrack> add_tracks(const Recording& recording, Process& process) {
  std::unordered_map<int64_t, size_t> tracks_by_tid;
  std::vector<size_t> sizes;
  for (const Track& track : process.tracks) {
    tracks_by_tid[track.tid] = sizes.size();
    sizes.push_back(track.spans.size());
  }
  std::unordered_map<ThreadId, ThreadTrack> tracks;
  for (const RecordedSpan& span : recording.spans) {
    ThreadTrack& own = tracks[span.start.thread];
    if (own.thread == nullptr) {
      const ThreadRecord& thread = recording.threads.at(span.start.thread);
      const auto [track, added] = tracks_by_tid.try_emplace(thread.tid, process.tracks.size());
      if (added) process.tracks.push_back({thread.tid, valid_utf8(field_text(thread.name))});
      sizes.resize(process.tracks.size());
      own = {&thread, track->second};
    }
    ++sizes[own.track];
  }
  for (size_t i = 0; i < sizes.size(); ++i) reserve_large(process.tracks[i].spans, sizes[i]);
  return tracks;
}

// Moves the spans out of `recording`, to limit peak memory.
void add_spans(Recording& recording, const ClockLine& clock, const StackIndices& stacks, Process& process,
               Profile& profile) {
  std::unordered_map<NameId, NameIndex> name_indices;
  for (const auto& [id, name] : recording.names)
    name_indices[id] = profile.names.intern(name.text, name.kind);
  std::unordered_map<InputsId, InputsIndex> input_indices;
  for (const auto& [id, words] : recording.inputs)
    input_indices[id] = profile.inputs.intern(decode_inputs(words));
  const std::unordered_map<ThreadId, ThreadTrack> tracks = add_tracks(recording, process);
  consume_large(std::move(recording.spans), [&](const RecordedSpan& recorded) {
    const SpanStart& start = recorded.start;
    const ThreadTrack& own = tracks.at(start.thread);
    const ThreadRecord& thread = *own.thread;
    Span span{{clock.unix_time(start.begin), clock.unix_time(std::min(recorded.end, recording.end))}};
    span.name = name_indices.at(start.name);
    if (const auto exact = recording.exact_names.find(start.begin);
        exact != recording.exact_names.end() && server_step_of(profile.names[span.name].text) != nullptr)
      span.name = profile.names.intern(exact->second, SpanKind::kRange);
    span.sequence_number = start.sequence_number;
    span.backward = start.forward_thread != 0;
    span.autograd_thread = span.backward ? start.forward_thread : thread.autograd_thread;
    span.unfinished = recorded.end == kNever;
    span.overlaps = recorded.ended_elsewhere;
    span.inputs = input_indices[start.inputs];
    span.stack = stacks[start.stack];
    if (start.cpu_time >= Nanos() && !span.unfinished)
      process.cpu_times[{thread.tid, span.start}] = std::min(start.cpu_time, span.length());
    process.tracks[own.track].spans.push_back(span);
  });
}

void add_compilations(const Recording& recording, const ClockLine& clock, const StackIndices& stacks,
                      Process& process) {
  for (const CompilationRecord& record : recording.compilations) {
    const auto thread = recording.threads.find(record.thread);
    const auto name = recording.names.find(NameId{record.head.value});
    if (thread == recording.threads.end() || name == recording.names.end() ||
        !name->second.text.starts_with(kCompilingPrefix))
      continue;
    Compilation& compilation = process.compilations.emplace_back(
        Compilation{unix_interval(clock, record.time), thread->second.tid, stacks[record.stack]});
    read_compilation_name(name->second.text, compilation);
  }
}

void add_notices(const Recording& recording, Profile& profile) {
  const FileHeader& header = recording.info.header;
  std::vector<std::string>& notices = profile.notices;
  for (const std::string& notice : recording.notices) notices.push_back(valid_utf8(notice));
  if (header.disk_error != 0) {
    notices.push_back(fmt::format(
        "The recording of process {} stopped growing: {}.{}", header.pid, error_text(header.disk_error),
        header.disk_error == ENOSPC ? " A run takes at most a quarter of a disk's free space." : ""));
  }
  const std::string host = file_name_part(field_text(header.host));
  if (header.run_cap_reached != 0) {
    notices.push_back(fmt::format(
        "The run's recordings on {} reached their cap, which TORCHPROF_MAX_RUN_MB sets, and stopped growing.",
        host));
  }
  if (header.samples_refused != 0) {
    notices.push_back(
        fmt::format("Process {} has no Python samples. The run was near TORCHPROF_MAX_RUN_MB, or a quarter "
                    "of the disk's free space.",
                    header.pid));
  }
  if (header.helpers_refused != 0) {
    notices.push_back(fmt::format(
        "Some helper processes on {}, such as DataLoader workers, were not recorded, so their totals are "
        "too low. The run was near TORCHPROF_MAX_RUN_MB, or a quarter of the disk's free space.",
        host));
  }
  if (header.evicted_events != 0) {
    notices.push_back(fmt::format(
        "The recording of process {} filled up, and {} events from the middle of the run were evicted. "
        "Totals cover what was kept.{}",
        header.pid, header.evicted_events,
        header.run_cap_reached != 0 ? "" : " TORCHPROF_MAX_MB sets its size."));
  }
  if (header.evicted_timeline_chunks != 0) {
    notices.push_back(fmt::format(
        "The recording of process {} had no room for all its {}, and keeps the first and the latest.",
        header.pid, recording.requests.empty() ? "step times" : "steps and requests"));
  }
  if (header.untracked_ranges != 0 && !recording.steps.empty()) {
    notices.push_back(
        fmt::format("Per-step range totals cover only the first {} range names.", RangeTotals::kNames));
  }
  if (header.lost_events != 0) {
    notices.push_back(fmt::format("Process {} lost {} events for lack of room, so totals are too low.",
                                  header.pid, header.lost_events));
  }
  profile.lost_events += header.lost_events + header.evicted_events;
}

Loop loop_of(const Recording& recording, const ClockLine& clock, Names& names) {
  const FileHeader& header = recording.info.header;
  Loop loop{.source = header.step_source};
  if (const auto marker = recording.names.find(header.step_marker); marker != recording.names.end())
    loop.marker = valid_utf8(marker->second.text);
  std::unordered_map<Ticks, Ticks> gpu_done;
  for (const StepDoneRecord& step : recording.gpu.steps_done) gpu_done[step.step_end] = step.done;
  for (const auto& [record, totals] : recording.steps) {
    Step& step = loop.steps.emplace_back();
    step.index = record.index;
    step.start_known = record.begin != Ticks{};
    step.end = clock.unix_time(record.end);
    step.start = step.start_known ? clock.unix_time(record.begin) : step.end;
    if (const auto thread = recording.threads.find(record.thread); thread != recording.threads.end())
      step.tid = thread->second.tid;
    if (record.cpu_time >= Nanos()) step.cpu_time = std::min(record.cpu_time, step.length());
    if (const auto done = gpu_done.find(record.end); done != gpu_done.end())
      step.gpu_done = clock.unix_time(done->second);
    if (const auto exact = recording.exact_names.find(record.begin); exact != recording.exact_names.end())
      step.batch = batch_named(valid_utf8(exact->second));
    if (!totals) continue;
    step.ranges.emplace();
    for (const RangeTotal& total : *totals) {
      const NameIndex name = names.intern(recording.names.at(total.name).text, SpanKind::kRange);
      step.ranges->push_back({name, total.calls, clock.length(total.ticks)});
    }
  }
  return loop;
}

void add_timeline(const Recording& recording, const ClockLine& clock, ProcessRecord& record, Names& names) {
  const FileHeader& header = recording.info.header;
  for (const auto& [ticks, reason] : recording.windows) {
    record.recorded.push_back(unix_interval(clock, ticks));
    if (reason == WindowReason::kScheduled) record.scheduled.push_back(unix_interval(clock, ticks));
    if (reason == WindowReason::kManual) record.manual.push_back(unix_interval(clock, ticks));
  }
  for (const TickInterval& ticks : recording.evicted) record.evicted.push_back(unix_interval(clock, ticks));
  for (const ModuleCallRecord& call : recording.module_calls) {
    const auto thread = recording.threads.find(call.thread);
    const auto type = recording.names.find(NameId{call.head.value});
    if (thread == recording.threads.end()) continue;
    record.module_calls.push_back({thread->second.tid, clock.unix_time(call.time), call.module,
                                   type == recording.names.end() ? "" : short_name(type->second.text),
                                   (call.head.flags & kModuleCalledAgain) != 0});
  }
  record.life = hull(record.life, unix_interval(clock, {recording.info.begin(), recording.end}));
  record.following = header.following != 0;
  // Steps restart at each exec, so use the steps of the program with the most reliable kind of marker.
  if (header.step_source == StepSource::kNone || header.step_source < record.loop.source) return;
  record.loop = loop_of(recording, clock, names);
  record.open_step.reset();
  if (header.step_begin != Ticks{})
    record.open_step = unix_interval(clock, {header.step_begin, recording.end});
}

}  // namespace

Clocks::Clocks(const std::vector<RecordingInfo>& recordings) {
  for (const RecordingInfo& info : recordings) {
    auto& [first, last] =
        anchors_.try_emplace(key(info), info.header.first_anchor, info.last_anchor).first->second;
    if (info.header.first_anchor.ticks < first.ticks) first = info.header.first_anchor;
    if (info.last_anchor.ticks > last.ticks) last = info.last_anchor;
  }
}

ClockLine Clocks::line(const RecordingInfo& info) const {
  const auto& [first, last] = anchors_.at(key(info));
  return {first, last};
}

Clocks::Key Clocks::key(const RecordingInfo& info) {
  return {field_text(info.header.host), field_text(info.header.boot_id), info.header.clock};
}

ProcessRecord read_process(const ProcessImages& images, const Clocks& clocks, Profile& profile) {
  const RecordingInfo& last = images.back();
  ProcessRecord record{.process = {{.host = file_name_part(field_text(last.header.host)),
                                    .pid = last.header.pid,
                                    .finished = last.header.sealed != Ticks{},
                                    .state = state_of(last)}}};
  Process& process = record.process;
  for (const RecordingInfo& image : images) {
    Recording recording = read_recording(image);
    const ClockLine clock = clocks.line(image);
    const StackIndices stacks(recording, profile.stacks, profile.notices, profile.quotes.get());
    add_spans(recording, clock, stacks, process, profile);
    add_compilations(recording, clock, stacks, process);
    add_timeline(recording, clock, record, profile.names);
    if (image.path.extension() != kSampleSuffix) add_notices(recording, profile);
    record.settings = settings_from(recording.settings);
    record.compiled_code.add(recording);
    add_requests(recording, clock, record);
    record.groups = read_groups(recording, clock);
    record.cells.merge(recording.cells);
    add_gpu_activity(recording, clock, stacks, record, profile);
    add_memory(recording, clock, stacks, record);
    record.library_folders = recording.library_folders;
    record.debug_variables = recording.debug_variables;
    if (process.command.empty()) process.command = valid_utf8(recording.command);
    if (image.header.rank_source != RankSource::kNone && !profile.world_size)
      profile.world_size = image.header.world_size;
  }
  // A recording's names leave freed small blocks, which the large vectors from here on cannot reuse.
  if (profile.processes.empty()) malloc_trim(0);
  for (IntervalSet* set :
       {&record.recorded, &record.scheduled, &record.manual, &record.evicted, &record.gpu_captured})
    *set = unite(*set);
  nest_spans(process, profile.names);
  limit_spans(process, profile.notices);
  separate_compilations(process, profile);
  add_gpu_facts(profile.names, process);
  for (Process& captures : process.graph_captures) link_backward_spans(captures);
  return record;
}

}  // namespace torchprof
