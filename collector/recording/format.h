// The recording format. Each process writes one file (a new one after exec) through a shared mapping, so the
// data survives a crash or a kill. The file is a header followed by fixed-size chunks.
// docs/internals/recording-format.md gives the rules for changing the format.
//
// A record becomes visible when its chunk's `used` is stored with release order, so a reader sees whole
// records even if the process is killed mid-write.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "collector/base/clock.h"

namespace torchprof {

constexpr uint64_t kMagic = 0x0a43455250524f54;  // "TORPREC\n"
constexpr uint32_t kFormatVersion = 1;
constexpr size_t kChunkBytes = 64 << 10;
constexpr std::string_view kRecordingSuffix = ".tprec";

// The structs below have no atomic members, so that readers can copy them. Use these for shared fields.
template <typename T>
void store_release(T& field, T value) {
  std::atomic_ref<T>(field).store(value, std::memory_order_release);
}
template <typename T>
T load_acquire(const T& field) {
  return std::atomic_ref<T>(const_cast<T&>(field)).load(std::memory_order_acquire);
}

enum class RankSource : uint32_t { kNone = 0, kEnvironment = 1, kProcessGroup = 2 };

// The offset of the name's record in the file, in 8-byte words.
enum class NameId : uint32_t { kNone = 0 };

// The offset of a FrameRecord or a ModuleRecord in the file, also in 8-byte words.
enum class StackId : uint32_t { kNone = 0 };
enum class ModuleId : uint32_t { kNone = 0 };
// The hash of an InputsRecord's values.
enum class InputsId : uint64_t { kNone = 0 };

// What marks the steps, from lowest priority to highest. Only the renderer ever chooses kModuleCall.
// An inference server's steps are stored as kProfilerStep, and their marker's name tells them apart.
enum class StepSource : uint32_t {
  kNone,
  kModuleCall,
  kRepeatedRange,
  kFetch,
  kProfilerStep,
  kOptimizer,
  kNamed
};

// Why a window is open. A provisional window records everything while the step marker is still uncertain.
enum class WindowReason : uint32_t { kNone, kProvisional, kScheduled, kManual };

// Why a process with a CUDA build of PyTorch has no GPU data, in cases where CUPTI was never started.
// With kNoDriver, the host has no GPU, or an older release did not look for one.
enum class GpuAbsence : uint32_t { kNone, kNoDriver, kGpuWithoutDriver };

struct TickInterval {
  Ticks begin;
  Ticks end;
};

// Which event chunks to keep. Stored in the header so that helper processes keep the same time intervals.
struct Retention {
  TickInterval first_window;
  TickInterval manual_window;
  std::array<TickInterval, 5> slowest_steps;
  // For the flight recorder: other chunks are reused, even with space left, if too old or too numerous.
  Ticks expired_before;
  uint64_t max_chunks;
};

// Occupies the first kChunkBytes of the file. The value 0 in a Ticks field means "not set".
struct FileHeader {
  uint64_t magic;  // stored last, so a file with the magic number has a complete header
  uint32_t version;
  ClockKind clock;
  std::array<char, 64> host;
  std::array<char, 40> boot_id;
  uint64_t birth;  // see ProcessStatus::birth
  int32_t pid;
  std::array<int32_t, 15> ancestors;  // nearest first, then zeros
  Anchor first_anchor;
  std::array<Anchor, 2> later_anchors;  // written alternately, so that one is always complete
  uint32_t latest_anchor;
  uint32_t chunk_count;
  RankSource rank_source;
  int32_t rank;
  int32_t world_size;   // 0 if unknown
  int32_t wait_status;  // valid only if `reaped` is set
  Ticks sealed;         // when the exit handler ran, or 0
  Ticks reaped;         // when the launcher saw the process end, or 0
  uint64_t lost_events;
  uint64_t evicted_events;
  int32_t disk_error;         // the errno that stopped the file growing before its cap, or 0
  uint32_t untracked_ranges;  // 1 if there were too many range names to total them all per step

  // The process's current step and window.
  StepSource step_source;
  NameId step_marker;
  uint32_t step_numbering;
  WindowReason window;
  Ticks window_begin;
  Ticks last_window_end;
  int64_t steps_begun;
  Ticks step_begin;      // when the open step began, or 0
  uint64_t collectives;  // how many collectives have started
  uint64_t evicted_timeline_chunks;

  // State that a leader shares with its helper processes; see leader.h.
  uint64_t window_changes;
  uint32_t leads;     // 1 once this process has seen a marker, so that helpers may follow it
  int32_t following;  // the leader's pid, or 0
  Nanos schedule_origin;
  Retention retention;

  GpuAbsence gpu_absence;
  uint32_t cupti_version;  // 0 unless torchprof has subscribed to CUPTI
  Ticks gpu_from;          // when capture was switched on, or 0
  Ticks gpu_until;         // GPU work launched before this time has been stored, unless still queued
  uint64_t gpu_dropped;    // records dropped by CUPTI, or lost in unreadable buffers
  uint64_t gpu_invalid;    // records without usable times

  // Identifies the run, and the attempt within the run. Older recordings have zeros from here on.
  Ticks created;
  Nanos run_started;       // see Run::started
  uint64_t program_hash;   // of the script or module for an interpreter, else of the program
  uint64_t scheduler_job;  // a hash of the Slurm step or MPI job that the process belongs to, or 0
  uint64_t top_birth;      // the start time of the run's top process on this host
  int32_t top;
  uint32_t restarts_plus_one;     // from TORCHELASTIC_RESTART_COUNT
  uint32_t exit_status_plus_one;  // from the status passed to exit(); 0 if unknown
  uint32_t forked;                // 1 if the process was forked and has not called exec

  // State for limiting the run's disk usage.
  int32_t helper_of;         // the leader's pid, while this process is a helper with no steps of its own
  uint32_t run_cap_reached;  // 1 if MAX_RUN_MB has kept the file from growing
  Ticks seen_dead;           // when another process first found this helper dead, or 0
  uint32_t helpers_refused;  // 1 if some helper on this host got no recording, for lack of room

  uint32_t copied;        // 1 in a copy of a running process's file; the latest anchor is the copy's time
  uint32_t run_by_shell;  // see is_run_by_shell()
  uint32_t reserved;

  // For the account of the run's time. Older recordings have zeros from here on.
  Nanos process_started;      // CLOCK_MONOTONIC at the exec, or at the fork of a forked process
  uint32_t samples_refused;   // 1 if there was no room for the process's sample file
  uint32_t siblings_removed;  // in a sample file, 1 if older workers' files were deleted to make room for it
};
static_assert(sizeof(FileHeader) == 688);

enum class ChunkKind : uint32_t { kUnused = 0, kJournal = 1, kOpenSpans = 2, kEvents = 3, kTimeline = 4 };

struct ChunkHeader {
  uint64_t serial;  // unique in the file; 0 while the chunk is being reassigned
  ChunkKind kind;
  uint32_t used;  // bytes of whole records after this header
  // `position` numbers each writer's chunks. A gap in the numbers means that chunks were evicted.
  uint32_t writer;
  uint32_t position;
  Ticks opened;
  Ticks closed;          // 0 while it is being written
  uint32_t event_count;  // valid once closed
  std::array<uint32_t, 5> reserved;
};
static_assert(sizeof(ChunkHeader) == 64);
constexpr size_t kChunkPayload = kChunkBytes - sizeof(ChunkHeader);

// Counts from 1 in each recording. Unlike the kernel's thread ids, a ThreadId is never reused.
enum class ThreadId : uint32_t { kNone = 0 };
enum class SpanKind : uint8_t { kOperator = 0, kRange = 1 };

enum class Tag : uint8_t {
  // In event chunks.
  kShortSpan = 1,
  kSpan = 2,
  kThreadSwitch = 3,
  kCudaCall = 4,
  kDeviceEvent = 5,
  kCollective = 6,
  kModuleCall = 7,
  kShapedSpan = 8,
  kInputs = 9,
  kCalledSpan = 34,
  kShapedCalledSpan = 35,
  // 10 to 15 and 28 to 31 are in memory_records.h.
  // In the journal.
  kName = 16,
  kThread = 17,
  kNotice = 18,
  kSetting = 19,
  kCommand = 20,
  kRunCommand = 21,
  kDevice = 22,
  kGraphNode = 23,
  kFrame = 24,
  kModule = 25,
  kCompilation = 26,
  kLibraryFolder = 27,
  // In the timeline.
  kStep = 32,
  kWindow = 33,
  // In the journal: NAME=value of an environment variable that slows PyTorch down for debugging.
  kDebugVariable = 36,
  // In a sample file; see sample_records.h.
  kSample = 37,
  kCollection = 38,
  kThreadNow = 39,
  kCpu = 40,
  // In the journal: a folder on PYTHONPATH that packages are installed in.
  kPackageFolder = 41,
  // See gpu_records.h. The first two are in event chunks, the next two in the timeline, and the rest in the
  // journal.
  kEventUse = 42,
  kLaunchSite = 43,
  kGpuPause = 44,
  kStepDone = 45,
  kGpuMoment = 46,
  kDeviceState = 47,
  kCapturedCall = 48,
  kCapturedNode = 49,
  // In the journal; see compiled_code_records.h.
  kCompiledCode = 50,
  // In the timeline.
  kRequest = 51,
  // In the journal: a notebook cell's file name, its number and its source, separated by newlines.
  kNotebookCell = 52,
  // In the timeline.
  kExactName = 53,
  // 54 is in group_records.h.
};

// Every record starts with this, so that readers can skip unknown tags, except those that embed a ShortSpan.
struct RecordHead {
  Tag tag;
  uint8_t flags;
  uint16_t words;  // the whole record's length, in 8-byte words
  uint32_t value;
};

constexpr size_t padded(size_t bytes) { return (bytes + 7) & ~size_t{7}; }

template <typename Record>
constexpr RecordHead head_of(Tag tag, uint32_t value = 0, uint8_t flags = 0) {
  static_assert(sizeof(Record) % 8 == 0);
  return {tag, flags, sizeof(Record) / 8, value};
}

// The most common span: on the chunk's current thread, under 2^32 ticks long, and with no autograd data.
struct ShortSpan {
  uint64_t tag_and_begin;  // low 8 bits: the tag; high 56 bits: ticks since the first anchor
  uint32_t length;
  NameId name;
};

struct ShapedSpan {
  ShortSpan span;
  InputsId inputs;
};

// A short span with a stack or a sequence number, as most operators that the program calls directly have.
struct CalledSpan {
  ShortSpan span;
  int32_t sequence_number;
  StackId stack;
};

struct ShapedCalledSpan {
  CalledSpan called;
  InputsId inputs;
};

// What is known about a span when it begins. A kOpenSpans chunk is an array of these; begin == 0 is unused.
struct SpanStart {
  Ticks begin;
  NameId name;
  ThreadId thread;
  int64_t sequence_number;  // autograd's, or -1
  uint32_t forward_thread;  // in a backward span, autograd's number for the thread that ran the forward
  StackId stack;
  InputsId inputs;
  Nanos cpu_time;  // for a range that has ended, its thread's CPU time; negative if unknown
};
static_assert(sizeof(SpanStart) == 48);

constexpr uint8_t kEndedElsewhere = 1;  // flag: the span ended on a different thread from where it began
struct FullSpan {
  RecordHead head;
  SpanStart start;
  Ticks end;
};

// Followed by the input values, encoded as input_values.h describes. The record is stored in the chunk that
// was current when a span with this id began.
struct InputsRecord {
  RecordHead head;
  InputsId id;
};

// One frame of a stack, linked to its caller. head.value is the line number, unused with kNativeFrame.
constexpr uint8_t kNativeFrame = 1;
struct FrameRecord {
  RecordHead head;
  StackId caller;
  NameId file;  // for a native frame, its program or library
  NameId function;
  ModuleId module;   // the nn.Module that this frame calls, if any
  uint64_t address;  // for a native frame, the return address relative to the file's load address
};

// An nn.Module's position in its model. head.value is the parent's ModuleId.
struct ModuleRecord {
  RecordHead head;
  NameId attribute;  // the attribute name in the parent; for a root module, the model's name
  NameId type;
};

// One torch.compile compilation. head.value is the NameId of its range.
struct CompilationRecord {
  RecordHead head;
  TickInterval time;
  ThreadId thread;
  StackId stack;
};

// head.value is the ThreadId. A kThreadSwitch record is only a head, also with a ThreadId as its value.
struct ThreadRecord {
  RecordHead head;
  int32_t tid;
  uint32_t autograd_thread;
  uint64_t pthread;
  std::array<char, 16> name;
};

// In this and DeviceEventRecord, head.flags is a kind and head.value is a NameId. Kernels' names are mangled.
enum class CallKind : uint8_t { kRuntime, kDriver, kOverhead };
struct CudaCallRecord {
  RecordHead head;
  TickInterval time;
  uint32_t tid;
  uint32_t correlation;
  uint32_t callback_id;
  uint32_t reserved;
};

enum class DeviceEventKind : uint8_t { kKernel, kCopy, kMemset, kSync };
constexpr uint32_t kNoId = UINT32_MAX;  // a sync has no device, and perhaps no stream
struct DeviceEventRecord {
  RecordHead head;
  TickInterval time;
  uint32_t device;
  uint32_t context;
  uint32_t stream;
  uint32_t correlation;
  uint64_t graph_node;
  uint64_t bytes;  // for a kernel, its shared memory
  uint32_t graph;
  uint32_t registers_per_thread;
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
};

// A CUDA graph node that was cloned from `original`. In older recordings, `original` may be 0, and head.value
// then names the operator that created the node.
struct GraphNodeRecord {
  RecordHead head;
  uint64_t node;
  uint64_t original;
};

// head.value is the device's ordinal.
struct DeviceRecord {
  RecordHead head;
  uint64_t memory_bytes;
  std::array<char, 96> name;
  // Compute capability, major and minor; multiprocessors; warp size; threads per block and per
  // multiprocessor; blocks per multiprocessor; registers per block and per multiprocessor; shared memory per
  // block, per block with opt-in, and per multiprocessor.
  std::array<int32_t, 12> attributes;
};

// Metadata of the collective span at `begin`. head.value bytes of zero-terminated keys and values follow.
struct CollectiveRecord {
  RecordHead head;
  Ticks begin;
  ThreadId thread;
  uint32_t reserved;
};

// From `time` on, the thread's operators run inside this outermost nn.Module, or in none if `module` is 0.
// head.value names its type. kModuleCalledAgain means that no end of its previous call was seen.
constexpr uint8_t kModuleCalledAgain = 1;
struct ModuleCallRecord {
  RecordHead head;
  Ticks time;
  uint64_t module;
  ThreadId thread;
  uint32_t reserved;
};

// head.value is the step numbering (see step_finder.h). With kHasTotals, RangeTotal entries follow.
constexpr uint8_t kHasTotals = 1;
struct StepRecord {
  RecordHead head;
  int64_t index;
  Ticks begin;  // 0 if unknown
  Ticks end;
  ThreadId thread;
  uint32_t reserved;
  Nanos cpu_time;  // CPU time of `thread` during the step; negative if unknown
};

struct RangeTotal {
  NameId name;
  uint32_t calls;  // calls that began in the step
  int64_t ticks;   // time spent in the range during the step
};

// A request that the process answered on a socket. It may be recorded twice, and the later end is the right
// one. head.value is how many milliseconds it had waited in the kernel before time.begin. With kMarkerCall,
// the record is instead a call of the STEP marker that began while its thread was in a step. kOutlastsStep
// says that such a call has ended after that step, so the calls overlap and are not merely nested.
constexpr uint8_t kMarkerCall = 1;
constexpr uint8_t kOutlastsStep = 2;
struct RequestRecord {
  RecordHead head;
  TickInterval time;
};

// The whole name of the server's step that began at `begin`, whose span has a name without the numbers.
// head.value bytes of text follow.
struct ExactNameRecord {
  RecordHead head;
  Ticks begin;
};

// A window that has closed. head.flags is its WindowReason.
struct WindowRecord {
  RecordHead head;
  TickInterval time;
};

// A name, notice, setting or command is a head whose value is the text's length, followed by the text. A
// name's flags hold its SpanKind in the two low bits, and its NameRole above them.
constexpr uint8_t kSpanKindMask = 3;
constexpr uint8_t kTextTruncated = 128;
constexpr size_t kMaxTextLength = 60000;

inline std::string_view text_of(const RecordHead& head) {
  return {reinterpret_cast<const char*>(&head + 1), head.value};
}

}  // namespace torchprof
