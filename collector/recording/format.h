// The recording: one file per process image, written through a shared mapping so that it survives any death.
// A header is followed by chunks of one size. docs/internals/recording-format.md gives the rules for changing
// this.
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

// The structs below are plain, so that a reader can copy them. These are for the fields that others watch.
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

// The offset of a FrameRecord or a ModuleRecord, likewise.
enum class StackId : uint32_t { kNone = 0 };
enum class ModuleId : uint32_t { kNone = 0 };
// The hash of an InputsRecord's values.
enum class InputsId : uint64_t { kNone = 0 };

// What marks the steps, from the worst evidence to the best. Module calls are chosen only at rendering.
enum class StepSource : uint32_t {
  kNone,
  kModuleCall,
  kRepeatedRange,
  kFetch,
  kProfilerStep,
  kOptimizer,
  kNamed
};

// Why everything is being recorded. A provisional window is there in case the steps are not what they seem.
enum class WindowReason : uint32_t { kNone, kProvisional, kScheduled, kManual };

// Why a process that could have used a GPU has no GPU data, if it never got as far as CUPTI.
enum class GpuAbsence : uint32_t { kNone, kNoDriver };

struct TickInterval {
  Ticks begin;
  Ticks end;
};

// Which event chunks to keep. It is in the header so that helper processes can keep the same times.
struct Retention {
  TickInterval first_window;
  TickInterval manual_window;
  std::array<TickInterval, 5> slowest_steps;
  // For the flight recorder: the rest may go, even with room to spare, if older or beyond this number.
  Ticks expired_before;
  uint64_t max_chunks;
};

// Fills the space of one chunk, at the start of the file.
struct FileHeader {
  uint64_t magic;  // stored last
  uint32_t version;
  ClockKind clock;
  std::array<char, 64> host;
  std::array<char, 40> boot_id;
  uint64_t birth;
  int32_t pid;
  std::array<int32_t, 15> ancestors;  // nearest first, then zeros
  Anchor first_anchor;
  std::array<Anchor, 2> later_anchors;  // written in turn, so that one is always whole
  uint32_t latest_anchor;
  uint32_t chunk_count;
  RankSource rank_source;
  int32_t rank;
  int32_t world_size;   // 0 if unknown
  int32_t wait_status;  // valid with `reaped`
  Ticks sealed;         // when the exit handler ran, or 0
  Ticks reaped;         // when the launcher saw the process end, or 0
  uint64_t lost_events;
  uint64_t evicted_events;
  int32_t disk_error;         // the errno that stopped the file growing before its cap, or 0
  uint32_t untracked_ranges;  // 1 if steps' totals leave some names out

  // Where the process is now.
  StepSource step_source;
  NameId step_marker;
  uint32_t step_numbering;
  WindowReason window;
  Ticks window_begin;
  Ticks last_window_end;
  int64_t steps_begun;
  Ticks step_begin;      // of the open step, or 0
  uint64_t collectives;  // entered so far
  uint64_t evicted_timeline_chunks;

  // Between a leader and its helpers.
  uint64_t window_changes;
  uint32_t leads;     // 1 once it has seen a marker
  int32_t following;  // the leader's pid, or 0
  Nanos schedule_origin;
  Retention retention;

  GpuAbsence gpu_absence;
  uint32_t cupti_version;  // 0 unless we have subscribed to CUPTI
  Ticks gpu_from;          // when capture was switched on, or 0
  Ticks gpu_until;         // everything launched before this has been stored, unless it is still queued
  uint64_t gpu_dropped;    // by CUPTI, or in buffers that could not be read
  uint64_t gpu_invalid;    // records without usable times

  // What tells one run, and one attempt of a run, from another. An older recording has zeros from here on.
  Ticks created;
  Nanos run_started;       // see Run::started
  uint64_t program_hash;   // of the script or module for an interpreter, else of the program
  uint64_t scheduler_job;  // a hash of the Slurm step or MPI job that the process belongs to, or 0
  uint64_t top_birth;      // of the run's top process on this host
  int32_t top;
  uint32_t restarts_plus_one;     // from TORCHELASTIC_RESTART_COUNT
  uint32_t exit_status_plus_one;  // as given to exit()
  uint32_t forked;                // 1 if the process was forked and has not called exec

  // What keeps the run's use of the disk bounded.
  int32_t helper_of;         // the leader's pid, while this process is a helper with no steps of its own
  uint32_t run_cap_reached;  // 1 if MAX_RUN_MB has kept the file from growing
  Ticks seen_dead;           // when another process first found this helper dead, or 0
  uint32_t helpers_refused;  // 1 if some helper on this host got no recording, for lack of room

  uint32_t copied;        // 1 in a copy that was made while the process ran; the latest anchor is its instant
  uint32_t run_by_shell;  // see is_run_by_shell()
  uint32_t reserved;
};
static_assert(sizeof(FileHeader) == 672);

enum class ChunkKind : uint32_t { kUnused = 0, kJournal = 1, kOpenSpans = 2, kEvents = 3, kTimeline = 4 };

struct ChunkHeader {
  uint64_t serial;  // unique in the file; 0 while the chunk changes hands
  ChunkKind kind;
  uint32_t used;  // bytes of whole records after this header
  // A gap in one writer's positions means that chunks were evicted there.
  uint32_t writer;
  uint32_t position;
  Ticks opened;
  Ticks closed;          // 0 while it is being written
  uint32_t event_count;  // valid once closed
  std::array<uint32_t, 5> reserved;
};
static_assert(sizeof(ChunkHeader) == 64);
constexpr size_t kChunkPayload = kChunkBytes - sizeof(ChunkHeader);

// Counts from 1 in each recording. The kernel's thread ids are reused; these are not.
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
};

// Starts every record but those that start with a ShortSpan, so a reader can skip tags that it does not know.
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

// The usual span: on the chunk's current thread, brief, and unknown to autograd.
struct ShortSpan {
  uint64_t tag_and_begin;  // the tag, below 56 bits of ticks since the first anchor
  uint32_t length;
  NameId name;
};

struct ShapedSpan {
  ShortSpan span;
  InputsId inputs;
};

// As short, but with a stack or a sequence number: most of those that the program itself calls for.
struct CalledSpan {
  ShortSpan span;
  int32_t sequence_number;
  StackId stack;
};

struct ShapedCalledSpan {
  CalledSpan called;
  InputsId inputs;
};

// What is known of a span when it begins. Open-span chunks are arrays of these, where begin == 0 is free.
struct SpanStart {
  Ticks begin;
  NameId name;
  ThreadId thread;
  int64_t sequence_number;  // autograd's, or -1
  uint32_t forward_thread;  // in a backward span, autograd's number for the thread that ran the forward
  StackId stack;
  InputsId inputs;
  Nanos cpu_time;  // once a range has ended, what its thread used meanwhile; negative if unknown
};
static_assert(sizeof(SpanStart) == 48);

constexpr uint8_t kEndedElsewhere = 1;  // flag: it ended on another thread
struct FullSpan {
  RecordHead head;
  SpanStart start;
  Ticks end;
};

// The values follow, as collector/recording/input_values.h says. It is in the chunk where a span with its id
// began.
struct InputsRecord {
  RecordHead head;
  InputsId id;
};

// The innermost frame of a stack. head.value is its line, or with kNativeFrame nothing.
constexpr uint8_t kNativeFrame = 1;
struct FrameRecord {
  RecordHead head;
  StackId caller;
  NameId file;  // for a native frame, its program or library
  NameId function;
  ModuleId module;   // that this frame calls
  uint64_t address;  // for a native frame, where it returns to, as the file counts addresses
};

// head.value is the ModuleId of its parent.
struct ModuleRecord {
  RecordHead head;
  NameId attribute;  // or, with no parent, the model's name
  NameId type;
};

// head.value is the name of its range.
struct CompilationRecord {
  RecordHead head;
  TickInterval time;
  ThreadId thread;
  StackId stack;
};

// head.value is the thread, as in a kThreadSwitch record, which is a bare head.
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

// A node of a CUDA graph: made while the operator in head.value ran, or else a copy of `original`.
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

// The metadata of the span that began then. head.value bytes follow: keys and values, each ended by a zero.
struct CollectiveRecord {
  RecordHead head;
  Ticks begin;
  ThreadId thread;
  uint32_t reserved;
};

// The thread's operators from now on are in a call of this outermost nn.Module, whose type head.value names;
// or, with a module of 0, in none. With kCameRound, the call before was not seen to end.
constexpr uint8_t kCameRound = 1;
struct ModuleCallRecord {
  RecordHead head;
  Ticks time;
  uint64_t module;
  ThreadId thread;
  uint32_t reserved;
};

// head.value is the numbering. With kHasTotals, RangeTotals follow.
constexpr uint8_t kHasTotals = 1;
struct StepRecord {
  RecordHead head;
  int64_t index;
  Ticks begin;  // 0 if unknown
  Ticks end;
  ThreadId thread;
  uint32_t reserved;
  Nanos cpu_time;  // of that thread; negative if unknown
};

struct RangeTotal {
  NameId name;
  uint32_t calls;  // that began in the step
  int64_t ticks;   // within the step
};

// A window that has closed. head.flags is its WindowReason.
struct WindowRecord {
  RecordHead head;
  TickInterval time;
};

// Names, notices, settings and commands are a head with the text's length as its value, then the text.
// A name's flags hold its SpanKind in the low bits, and then its Role.
constexpr uint8_t kSpanKindMask = 3;
constexpr uint8_t kTextTruncated = 128;
constexpr size_t kMaxTextLength = 60000;

inline std::string_view text_of(const RecordHead& head) {
  return {reinterpret_cast<const char*>(&head + 1), head.value};
}

}  // namespace torchprof
