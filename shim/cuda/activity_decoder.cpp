#include "shim/cuda/activity_decoder.h"

#include "shim/cuda/activity_buffers.h"

namespace torchprof {
namespace {

// The names that Kineto uses, indexed by CUPTI's enum values.
constexpr auto kCopyKinds = std::to_array<std::string_view>(
    {"<unknown>", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"});
constexpr auto kMemoryKinds = std::to_array<std::string_view>(
    {"Unknown", "Pageable", "Pinned", "Device", "Array", "Managed", "Device Static", "Managed Static"});
constexpr auto kSyncKinds = std::to_array<std::string_view>(
    {"Unknown Sync", "Event Sync", "Stream Wait Event", "Stream Sync", "Context Sync"});
// Indexed by the high 16 bits of CUpti_ActivityOverheadKind.
constexpr auto kOverheadKinds = std::to_array<std::string_view>(
    {"Driver Compiler", "Buffer Flush", "Instrumentation", "Resource", "Runtime Triggered Module Loading",
     "Lazy Function Loading", "Command Buffer Full", "Activity Buffer Request", "UVM Activity Init"});

template <size_t N>
std::string name_at(const std::array<std::string_view, N>& names, size_t index,
                    std::string_view otherwise = {}) {
  return std::string(index < N ? names[index] : otherwise.empty() ? names[0] : otherwise);
}

class Decoder {
 public:
  Decoder(const CudaCalls& functions, NameTable& names, ActivityBatch& batch)
      : functions_(functions), names_(names), batch_(batch) {}

  void decode(const CUpti_Activity& record, uint32_t version) {
    switch (record.kind) {
      case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return kernel(as<CUpti_ActivityKernel8>(record));
      case CUPTI_ACTIVITY_KIND_MEMCPY:
        return copy(as<CUpti_ActivityMemcpy5>(record));
      case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return copy(as<CUpti_ActivityMemcpyPtoP4>(record));
      case CUPTI_ACTIVITY_KIND_MEMSET:
        return fill(as<CUpti_ActivityMemset4>(record));
      case CUPTI_ACTIVITY_KIND_RUNTIME:
        return call(as<CUpti_ActivityAPI>(record), CallKind::kRuntime, functions_.runtime());
      case CUPTI_ACTIVITY_KIND_DRIVER:
        return call(as<CUpti_ActivityAPI>(record), CallKind::kDriver, functions_.driver());
      case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
        return sync(as<CUpti_ActivitySynchronization>(record));
      case CUPTI_ACTIVITY_KIND_CUDA_EVENT:
        return event_record(as<CUpti_ActivityCudaEvent>(record));
      case CUPTI_ACTIVITY_KIND_OVERHEAD:
        return overhead(record, version);
      default:
        return;
    }
  }

 private:
  template <typename Record>
  static const Record& as(const CUpti_Activity& record) {
    return reinterpret_cast<const Record&>(record);
  }

  // The name is copied immediately, because CUPTI's pointer dangles once a CUDA module is reloaded.
  template <typename Ours, typename Theirs, typename Kind>
  void add(std::vector<Ours>& list, Ours ours, const Theirs& theirs, Tag tag, Kind kind,
           std::string_view name) {
    if (theirs.start == 0 || theirs.end < theirs.start) return batch_.invalid.push_back(ours.correlation);
    const NameId id = names_.intern(name, SpanKind::kOperator);
    ours.head = head_of<Ours>(tag, static_cast<uint32_t>(id), static_cast<uint8_t>(kind));
    ours.time = {Ticks{theirs.start}, Ticks{theirs.end}};
    id == NameId::kNone ? static_cast<void>(++batch_.unreadable) : list.push_back(ours);
  }

  template <typename Work>
  static DeviceEventRecord event_for(const Work& work) {
    return {.device = work.deviceId,
            .context = work.contextId,
            .stream = work.streamId,
            .correlation = work.correlationId,
            .graph_node = work.graphNodeId,
            .graph = work.graphId};
  }

  void kernel(const CUpti_ActivityKernel8& kernel) {
    const auto size = [](int32_t value) { return static_cast<uint32_t>(value); };
    DeviceEventRecord event = event_for(kernel);
    event.bytes = size(kernel.staticSharedMemory) + size(kernel.dynamicSharedMemory);
    event.registers_per_thread = kernel.registersPerThread;
    event.grid = {size(kernel.gridX), size(kernel.gridY), size(kernel.gridZ)};
    event.block = {size(kernel.blockX), size(kernel.blockY), size(kernel.blockZ)};
    add(batch_.events, event, kernel, Tag::kDeviceEvent, DeviceEventKind::kKernel,
        kernel.name != nullptr ? kernel.name : "(unnamed kernel)");
  }

  template <typename Copy>
  void copy(const Copy& copy) {
    DeviceEventRecord event = event_for(copy);
    event.bytes = copy.bytes;
    add(batch_.events, event, copy, Tag::kDeviceEvent, DeviceEventKind::kCopy,
        "Memcpy " + name_at(kCopyKinds, copy.copyKind) + " (" + name_at(kMemoryKinds, copy.srcKind) + " -> " +
            name_at(kMemoryKinds, copy.dstKind) + ")");
  }

  void fill(const CUpti_ActivityMemset4& fill) {
    DeviceEventRecord event = event_for(fill);
    event.bytes = fill.bytes;
    add(batch_.events, event, fill, Tag::kDeviceEvent, DeviceEventKind::kMemset,
        "Memset (" + name_at(kMemoryKinds, fill.memoryKind) + ")");
  }

  void sync(const CUpti_ActivitySynchronization& sync) {
    const DeviceEventRecord event{.device = kNoId,
                                  .context = sync.contextId,
                                  .stream = sync.streamId,
                                  .correlation = sync.correlationId};
    add(batch_.events, event, sync, Tag::kDeviceEvent, DeviceEventKind::kSync,
        name_at(kSyncKinds, sync.type));
    if (sync.cudaEventId == kNoId) return;
    batch_.event_uses.push_back({head_of<EventUseRecord>(Tag::kEventUse, sync.cudaEventId, kAwaitsEvent),
                                 sync.correlationId, sync.streamId});
  }

  void event_record(const CUpti_ActivityCudaEvent& event) {
    batch_.event_uses.push_back(
        {head_of<EventUseRecord>(Tag::kEventUse, event.eventId), event.correlationId, event.streamId});
  }

  // Unwanted calls are filtered here too, because CUPTI before 12.5 cannot disable individual functions.
  void call(const CUpti_ActivityAPI& api, CallKind kind, const std::vector<CudaCalls::Function>& functions) {
    if (api.cbid >= functions.size() || !functions[api.cbid].wanted) return;
    const CudaCallRecord call{.tid = api.threadId, .correlation = api.correlationId, .callback_id = api.cbid};
    add(batch_.calls, call, api, Tag::kCudaCall, kind, functions[api.cbid].name);
    if (functions[api.cbid].queues_work && api.returnValue == 0) batch_.launches.push_back(api.correlationId);
    if (functions[api.cbid].replays_graph) batch_.replays.insert(api.correlationId);
  }

  void overhead(const CUpti_Activity& record, uint32_t version) {
    const auto& stall = as<CUpti_ActivityOverhead>(record);
    // Since CUPTI 12.4, the correlation id is followed by a pointer to details, which the client must free.
    constexpr uint32_t kWithDetails = 22;
    constexpr size_t kDetailsWord = 6;
    if (version >= kWithDetails) std::free(reinterpret_cast<void* const*>(&record)[kDetailsWord]);
    const bool on_thread = stall.objectKind == CUPTI_ACTIVITY_OBJECT_THREAD;
    add(batch_.calls, CudaCallRecord{.tid = on_thread ? stall.objectId.pt.threadId : 0}, stall,
        Tag::kCudaCall, CallKind::kOverhead,
        name_at(kOverheadKinds, static_cast<uint32_t>(stall.overheadKind) >> 16, "Overhead"));
  }

  const CudaCalls& functions_;
  NameTable& names_;
  ActivityBatch& batch_;
};

}  // namespace

void decode_activity(const Cupti& cupti, const CudaCalls& functions, NameTable& names,
                     std::span<uint8_t> buffer, ActivityBatch& batch) {
  if (buffer.empty()) return;
  uint32_t version = 0;
  cupti.get_version(&version);
  Decoder decoder(functions, names, batch);
  const uint8_t* reached = buffer.data();
  CUpti_Activity* record = nullptr;
  CUptiResult result = CUPTI_SUCCESS;
  while ((result = cupti.get_next_record(buffer.data(), buffer.size(), &record)) == CUPTI_SUCCESS) {
    decoder.decode(*record, version);
    reached = reinterpret_cast<const uint8_t*>(record);
  }
  if (result == CUPTI_ERROR_MAX_LIMIT_REACHED) return;
  batch.unreadable +=
      std::max<size_t>(static_cast<size_t>(buffer.data() + buffer.size() - reached) / kMaxRecordBytes, 2) - 1;
}

}  // namespace torchprof
