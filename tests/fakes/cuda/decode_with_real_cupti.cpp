// Usage: decode_with_real_cupti LIBCUPTI VERSION. Lays out a buffer from NVIDIA's structs as that version
// would, has our decoder read it through that library, and prints the result. It needs no driver.
#include <dlfcn.h>

#include <iostream>

#include "shim/cuda/activity_decoder.h"
#include "tests/unit/scratch_recording.h"

namespace {

using namespace torchprof;

std::vector<uint8_t> buffer;

template <typename Record>
void append(Record record, CUpti_ActivityKind kind, uint64_t start) {
  record.kind = kind;
  record.start = start;
  record.end = start == 0 ? 0 : start + 5;
  const size_t offset = buffer.size();
  buffer.resize(offset + sizeof record);
  std::memcpy(&buffer[offset], &record, sizeof record);
}

template <typename Work>
Work work(uint32_t correlation) {
  Work made{};
  made.deviceId = 3;
  made.contextId = 4;
  made.streamId = 7;
  made.correlationId = correlation;
  return made;
}

// Fills in that CUPTI version's own structs, so that the test fails if a field has moved.
template <typename Kernel, typename Copy, typename Sync, typename Overhead>
void lay_out() {
  auto kernel = work<Kernel>(11);
  kernel.name = "_Z4gemmPf";
  kernel.gridX = 8, kernel.gridY = 4, kernel.gridZ = 2;
  kernel.blockX = 128, kernel.blockY = 1, kernel.blockZ = 1;
  kernel.registersPerThread = 40;
  kernel.staticSharedMemory = 1000, kernel.dynamicSharedMemory = 24;
  kernel.graphId = 5, kernel.graphNodeId = 6;
  append(kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, 100);
  append(kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, 0);

  auto copy = work<Copy>(12);
  copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
  copy.srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, copy.dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  copy.bytes = uint64_t{1} << 33;
  append(copy, CUPTI_ACTIVITY_KIND_MEMCPY, 200);

  auto peer = work<CUpti_ActivityMemcpyPtoP4>(13);
  peer.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
  peer.srcKind = peer.dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  peer.bytes = 64;
  append(peer, CUPTI_ACTIVITY_KIND_MEMCPY2, 300);

  auto fill = work<CUpti_ActivityMemset4>(14);
  fill.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  fill.bytes = 32;
  append(fill, CUPTI_ACTIVITY_KIND_MEMSET, 400);

  Sync sync{};
  sync.type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE;
  sync.correlationId = 15, sync.contextId = 4, sync.streamId = 7;
  append(sync, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, 500);

  Overhead stall{};
  stall.overheadKind = CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH;
  stall.objectKind = CUPTI_ACTIVITY_OBJECT_THREAD;
  stall.objectId.pt.threadId = 99;
  append(stall, CUPTI_ACTIVITY_KIND_OVERHEAD, 600);

  const auto call = [](CUpti_ActivityKind kind, CUpti_CallbackId id) {
    append(CUpti_ActivityAPI{.cbid = id, .threadId = 99, .correlationId = 11}, kind, 700);
  };
  call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000);
  call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaEventQuery_v3020);
  call(CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
  call(CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent);
  call(CUPTI_ACTIVITY_KIND_INVALID, 0);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string_view version = argv[2];
  if (version.starts_with("11.8")) {
    lay_out<CUpti_ActivityKernel8, CUpti_ActivityMemcpy5, CUpti_ActivitySynchronization,
            CUpti_ActivityOverhead>();
  } else if (version.starts_with("12.1")) {
    lay_out<CUpti_ActivityKernel9, CUpti_ActivityMemcpy5, CUpti_ActivitySynchronization,
            CUpti_ActivityOverhead>();
  } else if (version.starts_with("12.9")) {
    lay_out<CUpti_ActivityKernel9, CUpti_ActivityMemcpy6, CUpti_ActivitySynchronization2,
            CUpti_ActivityOverhead3>();
  } else {
    lay_out<CUpti_ActivityKernel10, CUpti_ActivityMemcpy6, CUpti_ActivitySynchronization2,
            CUpti_ActivityOverhead3>();
  }
  const Cupti cupti = bind_cupti(dlopen(argv[1], RTLD_NOW)).value();
  const ScratchRecording scratch;
  ActivityBatch batch;
  decode_activity(cupti, CudaCalls(cupti), scratch->names(), buffer, batch);
  const auto begin_line = [&](const auto& record) -> std::ostream& {
    return std::cout << scratch->names().text(NameId{record.head.value}) << ": "
                     << record.time.begin - Ticks{} << '+' << record.time.end - record.time.begin << " id "
                     << record.correlation;
  };
  for (const DeviceEventRecord& event : batch.events) {
    begin_line(event) << " on " << static_cast<int32_t>(event.device) << '/' << event.context << '/'
                      << event.stream << " bytes " << event.bytes;
    if (event.graph != 0) {
      std::cout << " graph " << event.graph << '/' << event.graph_node << " grid " << event.grid[0]
                << event.grid[1] << event.grid[2] << " block " << event.block[0] << " registers "
                << event.registers_per_thread;
    }
    std::cout << '\n';
  }
  for (const CudaCallRecord& call : batch.calls) begin_line(call) << " thread " << call.tid << '\n';
  std::cout << batch.invalid.size() << " invalid, " << batch.unreadable << " unreadable\n";
}
