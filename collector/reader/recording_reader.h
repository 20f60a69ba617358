// Reads a recording, whether its process finished, died or is still writing. The result is a consistent
// snapshot. A damaged or truncated file gives its intact records and a notice, or else a clear error.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "collector/recording/compiled_code_records.h"
#include "collector/recording/gpu_records.h"
#include "collector/recording/group_records.h"
#include "collector/recording/memory_records.h"
#include "collector/recording/sample_records.h"

namespace torchprof {

// What is known about a recording from its header alone.
struct RecordingInfo {
  std::filesystem::path path;
  FileHeader header{};
  bool alive = false;                  // the writing process still has the file mapped
  Anchor last_anchor;                  // if in_progress(), the time of the snapshot
  std::optional<TickInterval> period;  // if set, only what began in this time is read

  [[nodiscard]] Ticks begin() const {
    return std::max(header.first_anchor.ticks, period ? period->begin : Ticks{});
  }
  // If true, the file may hold events later than `last_anchor`, which the snapshot leaves out.
  [[nodiscard]] bool in_progress() const { return alive || header.copied != 0; }
  [[nodiscard]] bool running() const { return alive && header.sealed == Ticks{}; }
  [[nodiscard]] bool descends_from(const RecordingInfo& other) const;
};

struct RecordedName {
  std::string text;
  SpanKind kind{};
};

struct RecordedSpan {
  SpanStart start{};
  Ticks end{};  // kNever if the span was still open
  bool ended_elsewhere = false;
};

struct RecordedStep {
  StepRecord record{};
  std::optional<std::vector<RangeTotal>> totals;
};

struct RecordedWindow {
  TickInterval time{};
  WindowReason reason{};
};

struct NotebookCell {
  std::string number;
  std::string source;
};

struct RecordedGpu {
  std::vector<CudaCallRecord> calls;  // every call's and event's name is in Recording::names
  std::vector<DeviceEventRecord> events;
  std::vector<std::pair<CollectiveRecord, std::string>> collectives;
  std::vector<DeviceRecord> devices;
  std::unordered_map<uint64_t, GraphNodeRecord> graph_nodes;
  std::map<CapturedCallId, CapturedCallRecord> captured_calls;
  std::unordered_map<uint64_t, CapturedCallId> captured_nodes;
  std::vector<EventUseRecord> event_uses;
  std::vector<LaunchSiteRecord> launch_sites;
  std::vector<GpuPauseRecord> pauses;
  std::vector<StepDoneRecord> steps_done;
  std::vector<GpuMomentRecord> moments;
  std::vector<DeviceStateRecord> states;
};

struct Recording {
  RecordingInfo info;
  std::string command;
  std::string run_command;  // the command of the run's top process
  std::vector<std::string> settings;
  std::vector<std::string> notices;
  std::unordered_map<NameId, RecordedName> names;
  std::unordered_map<ThreadId, ThreadRecord> threads;
  std::vector<RecordedSpan> spans;  // each span's name is in `names`, and its thread in `threads`
  std::vector<RecordedStep> steps;  // only those of the last numbering, sorted by index
  std::vector<RecordedWindow> windows;
  std::vector<RequestRecord> requests;
  std::map<uint32_t, GroupRecord> groups;              // by their order of creation
  std::unordered_map<Ticks, std::string> exact_names;  // see ExactNameRecord
  std::map<std::string, NotebookCell> cells;           // by the file name in their frames
  std::vector<ModuleCallRecord> module_calls;
  std::unordered_map<InputsId, std::vector<int64_t>> inputs;
  std::map<StackId, FrameRecord> frames;
  std::map<ModuleId, ModuleRecord> modules;
  std::vector<std::string> library_folders;  // the folders of PyTorch and of Python's standard library
  std::vector<CompilationRecord> compilations;
  std::vector<std::pair<CompiledCodePart, std::string>> compiled_code;  // whole documents
  std::vector<std::string> package_folders;                             // besides site-packages
  std::vector<std::string> debug_variables;
  // Only a sample file has the next two. `samples` has all three kinds of SampleRecord.
  std::vector<SampleRecord> samples;
  std::vector<CpuRecord> cpu;
  RecordedGpu gpu;
  RecordedMemory memory;
  std::vector<TickInterval> evicted;  // intervals in which some thread's events were evicted
  Ticks end{};                        // the last instant that the process is known to have reached
};

// Returns nullopt if the file's header was never completed. All three functions throw std::runtime_error.
std::optional<RecordingInfo> inspect_recording(const std::filesystem::path& path);
Recording read_recording(const RecordingInfo& info);
// Faster than read_recording(): skips the event chunks, so the only spans are those that are still open.
Recording read_outline(const RecordingInfo& info);

}  // namespace torchprof
