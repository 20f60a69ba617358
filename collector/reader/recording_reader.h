// Reads a recording, whether its process finished, died or is still writing. What comes back is a consistent
// picture of one instant. A damaged or cut file gives what is whole in it and a notice, or a clear error.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "collector/recording/memory_records.h"

namespace torchprof {

// What can be known without reading the chunks.
struct RecordingInfo {
  std::filesystem::path path;
  FileHeader header{};
  bool alive = false;  // its process still has it mapped
  Anchor last_anchor;  // for one that is in progress, the instant of the picture

  // The file may hold events from after `last_anchor`, which are not part of the picture.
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
  Ticks end{};  // kNever if it had not ended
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

struct RecordedGpu {
  std::vector<CudaCallRecord> calls;  // each has a name in the recording, as each event has
  std::vector<DeviceEventRecord> events;
  std::vector<std::pair<CollectiveRecord, std::string>> collectives;
  std::vector<DeviceRecord> devices;
  std::unordered_map<uint64_t, GraphNodeRecord> graph_nodes;
};

struct Recording {
  RecordingInfo info;
  std::string command;
  std::string run_command;  // of the run's top process
  std::vector<std::string> settings;
  std::vector<std::string> notices;
  std::unordered_map<NameId, RecordedName> names;
  std::unordered_map<ThreadId, ThreadRecord> threads;
  std::vector<RecordedSpan> spans;  // each has a name and a thread above
  std::vector<RecordedStep> steps;  // of the last numbering, by index
  std::vector<RecordedWindow> windows;
  std::vector<ModuleCallRecord> module_calls;
  std::unordered_map<InputsId, std::vector<int64_t>> inputs;
  std::map<StackId, FrameRecord> frames;
  std::map<ModuleId, ModuleRecord> modules;
  std::vector<std::string> library_folders;  // PyTorch's, and Python's standard library's
  std::vector<CompilationRecord> compilations;
  RecordedGpu gpu;
  RecordedMemory memory;
  std::vector<TickInterval> evicted;  // some thread's events that ended in these are gone
  Ticks end{};                        // the last instant that the process is known to have reached
};

// Nothing if the process never finished creating the file. These throw std::runtime_error, naming the file.
std::optional<RecordingInfo> inspect_recording(const std::filesystem::path& path);
Recording read_recording(const RecordingInfo& info);
// Quick: of the spans, it has only those that are open.
Recording read_outline(const RecordingInfo& info);

}  // namespace torchprof
