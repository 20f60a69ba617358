// The GPU part of the profile: device activity, and the host calls that launched it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "report/model/intervals.h"
#include "report/model/names.h"
#include "report/model/span_place.h"

namespace torchprof {

// What a call into CUDA or HIP does.
enum class CallEffect : uint8_t {
  kOther,
  kLaunch,
  kGraphLaunch,
  kCopy,  // a blocking copy, such as cudaMemcpy
  kAsyncCopy,
  kSync,
  kAllocation,  // allocating, freeing or pinning memory
};

struct CopyRoute {
  enum class Direction : uint8_t { kOther, kHostToDevice, kDeviceToHost };

  Direction direction = Direction::kOther;
  bool pageable = false;  // the host's memory is not pinned

  [[nodiscard]] bool uploads() const { return direction == Direction::kHostToDevice; }
  [[nodiscard]] bool downloads() const { return direction == Direction::kDeviceToHost; }
};

// A call into CUDA, or a stall that CUPTI reports as overhead.
struct CudaCall : Interval {
  NameIndex name{};
  CallKind kind{};
  int64_t tid = 0;
  uint64_t correlation = 0;  // shared with the call's device events; 0 for none; may wrap around
  uint32_t callback_id = 0;
  CallEffect effect{};

  [[nodiscard]] bool copies() const {
    return effect == CallEffect::kCopy || effect == CallEffect::kAsyncCopy;
  }
};

struct KernelShape {
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  uint32_t registers_per_thread = 0;
  uint32_t shared_bytes = 0;  // static and dynamic
};

// The recording of a CUDA event, for which a stream or the host waits.
struct AwaitedEvent {
  int64_t stream = 0;        // the wait ends when the work that was queued here before the event has ended
  uint64_t correlation = 0;  // of the call that recorded the event
};

// A kernel, copy, memset or sync. A sync is a wait by the host or a stream, not device work.
struct DeviceEvent : Interval {
  NameIndex name{};  // in Kineto's format: demangled, "Memcpy HtoD (Pageable -> Device)", "Stream Sync"
  DeviceEventKind kind{};
  CopyRoute route;            // copies only
  bool communicates = false;  // a kernel that exchanges data with other ranks
  int32_t device = 0;
  int64_t context = 0;
  int64_t stream = -1;  // -1 for a sync that has no stream
  uint64_t correlation = 0;
  uint64_t bytes = 0;
  KernelShape shape;
  uint32_t graph = 0;  // 0 unless the event was replayed from a CUDA graph
  uint64_t graph_node = 0;
  std::optional<NameIndex> captured_operator;  // innermost operator when the graph node was captured
  std::optional<SpanPlace> captured_call;      // that operator, in Process::graph_captures
  // For a sync on an event. Any other sync waits for its own stream, or without one, for its whole context.
  std::optional<AwaitedEvent> awaited;
};

// One entry of a collective's metadata. A trace stores these entries in the operator's `args`.
struct Argument {
  std::string key;
  std::string value;
  bool is_text = false;  // if false, `value` is a JSON number or boolean
};
using Arguments = std::vector<Argument>;

// The metadata of the record_param_comms operator that starts at `start` on the thread `tid`.
struct Collective {
  int64_t tid = 0;
  Nanos start{};
  Arguments arguments;  // as PyTorch gave them, for the trace
  // Parsed from `arguments`. Each field is empty or 0 if unknown.
  std::string name;
  std::string group;
  std::string members;  // the group's ranks, as PyTorch lists them
  uint64_t bytes = 0;   // the larger of the input and the output
};

// Unknown properties are 0.
struct DeviceProperties {
  int32_t id = 0;
  std::string name;
  uint64_t memory_bytes = 0;
  int32_t compute_major = 0;
  int32_t compute_minor = 0;
  int32_t multiprocessors = 0;
  int32_t warp_size = 0;
  int32_t threads_per_block = 0;
  int32_t threads_per_multiprocessor = 0;
  int32_t blocks_per_multiprocessor = 0;
  int32_t registers_per_block = 0;
  int32_t registers_per_multiprocessor = 0;
  int32_t shared_bytes_per_block = 0;
  int32_t shared_bytes_per_block_opt_in = 0;
  int32_t shared_bytes_per_multiprocessor = 0;
};

// The GPU activity of one process. The lists are unsorted.
struct GpuActivity {
  // The parts of the process's windows in which launches were captured. Work belongs to the window in which
  // it was launched, even if it ran later. Empty if there is no GPU data.
  IntervalSet windows;
  IntervalSet capturing;  // a CUDA graph was being captured, so operators queued no work on a GPU
  std::vector<CudaCall> calls;
  std::vector<DeviceEvent> events;
  std::vector<Collective> collectives;
  std::vector<DeviceProperties> devices;

  [[nodiscard]] const DeviceProperties* find_device(int32_t id) const {
    const auto found = std::ranges::find(devices, id, &DeviceProperties::id);
    return found == devices.end() ? nullptr : &*found;
  }
};

}  // namespace torchprof
