// Tracks tensor allocations by interposing the functions through which PyTorch's allocators report them.
// Every call is forwarded unchanged. Calls can arrive before the first operator, under an allocator's lock,
// on a thread that is exiting, and after the exit handlers.
//
// The CPU allocator reports to profilers only while c10::memoryProfilingEnabled() is true. We leave that
// false and interpose one call earlier, because enabling it makes PyTorch keep its own table, whose lock a
// fork can copy while held, and which PyTorch keeps using after destroying it at exit.
#include <pthread.h>

#include "collector/base/errno_guard.h"
#include "collector/recording/memory_ledger.h"
#include "shim/entry/lifecycle.h"
#include "shim/os/symbols.h"
#include "shim/process/process_recording.h"
#include "shim/spans/spans.h"

#define CPU_NEW "_ZN3c1025ProfiledCPUMemoryReporter3NewEPvm"
#define CPU_DELETE "_ZN3c1025ProfiledCPUMemoryReporter6DeleteEPv"
#define CPU_OUT_OF_MEMORY "_ZN3c1025ProfiledCPUMemoryReporter11OutOfMemoryEm"
#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REPORT_OUT_OF_MEMORY "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

namespace torchprof {
namespace {

// A c10::Device is passed in a register: one byte for its type, then one byte for its index.
using TorchDevice = uint64_t;

template <typename... Arguments>
class Original {
 public:
  void find(const char* symbol) {
    function_ = reinterpret_cast<Function*>(original_definition(symbol, "libc10.so"));
  }
  void operator()(Arguments... arguments) const {
    if (Function* function = function_.load(std::memory_order_relaxed)) function(arguments...);
  }

 private:
  using Function = void(Arguments...);
  std::atomic<Function*> function_ = nullptr;
};

constinit Original<void*, void*, size_t> real_cpu_new;
constinit Original<void*, void*> real_cpu_delete;
constinit Original<void*, size_t> real_cpu_out_of_memory;
constinit Original<void*, int64_t, size_t, size_t, TorchDevice> real_report_usage;
constinit Original<int64_t, size_t, size_t, TorchDevice> real_report_out_of_memory;

enum class Mode : uint8_t { kUnknown, kOff, kOn };
constinit std::atomic<Mode> mode = Mode::kUnknown;
constinit std::atomic<MemoryLedger*> ledger = nullptr;
// While the program's own profiler is on, the CPU reporter calls report_usage(), which must not count twice.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool in_cpu_reporter = false;

bool is_wanted() { return start_library().settings.enable && startup().settings.memory; }

// A forked child leaks the parent's ledger, which points into the parent's file and may be locked. This fork
// handler is registered at load, so that it runs before any other fork handler that frees a tensor.
[[gnu::constructor]] void forget_ledger_at_fork() {
  if (is_wanted()) pthread_atfork(nullptr, nullptr, [] { ledger = nullptr; });
}

// Several threads may run this at once. It takes no lock, which could deadlock with a thread in dlopen.
[[gnu::noinline]] bool prepare() {
  const ErrnoGuard guard;
  real_cpu_new.find(CPU_NEW);
  real_cpu_delete.find(CPU_DELETE);
  real_cpu_out_of_memory.find(CPU_OUT_OF_MEMORY);
  real_report_usage.find(REPORT_USAGE);
  real_report_out_of_memory.find(REPORT_OUT_OF_MEMORY);
  mode = is_wanted() ? Mode::kOn : Mode::kOff;
  return mode == Mode::kOn;
}

[[gnu::always_inline]] inline bool is_on() {
  const Mode known = mode.load(std::memory_order_acquire);
  return known != Mode::kOff && (known == Mode::kOn || prepare());
}

MemoryLedger* this_ledger() {
  MemoryLedger* current = ledger.load(std::memory_order_acquire);
  if (current != nullptr) return current;
  std::unique_ptr<MemoryLedger> fresh(new (std::nothrow) MemoryLedger);
  return ledger.compare_exchange_strong(current, fresh.get()) ? fresh.release() : current;
}

// This never creates the recording: only the first operator does that.
[[gnu::noinline]] void report_to_ledger(void (MemoryLedger::*handler)(const MemoryReport&),
                                        MemoryReport report) {
  const ErrnoGuard guard;
  if (const ScheduleController* controller = this_controller.load(std::memory_order_acquire)) {
    report.recording = existing_recording();
    report.in_window = controller->recording();
    if (report.in_window || report.bytes > 0) report.buffer = thread_buffer();
    if (report.buffer != nullptr && report.bytes > 0) report.stack = stack_of_allocation(*report.buffer);
  }
  if (MemoryLedger* current = this_ledger()) (current->*handler)(report);
}

void report_change(const MemoryReport& report) {
  if (report.address != 0 && report.bytes != 0)
    report_to_ledger(report.bytes > 0 ? &MemoryLedger::allocated : &MemoryLedger::freed, report);
}

MemoryReport on_cpu(const void* address, int64_t bytes) {
  return {MemoryDeviceId::kCpu, reinterpret_cast<uintptr_t>(address), bytes};
}

// Reports for the CPU device here are mapped files and shared memory, whose allocator totals are meaningless.
MemoryReport on_device(TorchDevice device, const void* address, int64_t bytes, size_t allocated,
                       size_t reserved) {
  if (static_cast<uint8_t>(device) == 0) return on_cpu(address, bytes);
  return {MemoryDeviceId{static_cast<uint16_t>(device)}, reinterpret_cast<uintptr_t>(address), bytes,
          static_cast<int64_t>(allocated), static_cast<int64_t>(reserved)};
}

template <typename... Arguments>
void call_cpu_reporter(const Original<Arguments...>& real, Arguments... arguments) {
  in_cpu_reporter = true;
  real(arguments...);
  in_cpu_reporter = false;
}

}  // namespace

void cpu_new(void* reporter, void* address, size_t bytes) TORCHPROF_INTERPOSE(CPU_NEW);
void cpu_new(void* reporter, void* address, size_t bytes) {
  if (!is_on()) return real_cpu_new(reporter, address, bytes);
  report_change(on_cpu(address, static_cast<int64_t>(bytes)));
  call_cpu_reporter(real_cpu_new, reporter, address, bytes);
}

void cpu_delete(void* reporter, void* address) TORCHPROF_INTERPOSE(CPU_DELETE);
void cpu_delete(void* reporter, void* address) {
  if (!is_on()) return real_cpu_delete(reporter, address);
  report_change(on_cpu(address, -1));
  call_cpu_reporter(real_cpu_delete, reporter, address);
}

void cpu_out_of_memory(void* reporter, size_t bytes) TORCHPROF_INTERPOSE(CPU_OUT_OF_MEMORY);
void cpu_out_of_memory(void* reporter, size_t bytes) {
  if (!is_on()) return real_cpu_out_of_memory(reporter, bytes);
  report_to_ledger(&MemoryLedger::failed,
                   on_cpu(nullptr, static_cast<int64_t>(std::min<size_t>(bytes, INT64_MAX))));
  call_cpu_reporter(real_cpu_out_of_memory, reporter, bytes);
}

void report_usage(void* address, int64_t bytes, size_t allocated, size_t reserved, TorchDevice device)
    TORCHPROF_INTERPOSE(REPORT_USAGE);
void report_usage(void* address, int64_t bytes, size_t allocated, size_t reserved, TorchDevice device) {
  if (is_on() && !in_cpu_reporter) report_change(on_device(device, address, bytes, allocated, reserved));
  real_report_usage(address, bytes, allocated, reserved, device);
}

void report_out_of_memory(int64_t bytes, size_t allocated, size_t reserved, TorchDevice device)
    TORCHPROF_INTERPOSE(REPORT_OUT_OF_MEMORY);
void report_out_of_memory(int64_t bytes, size_t allocated, size_t reserved, TorchDevice device) {
  if (is_on() && !in_cpu_reporter)
    report_to_ledger(&MemoryLedger::failed, on_device(device, nullptr, bytes, allocated, reserved));
  real_report_out_of_memory(bytes, allocated, reserved, device);
}

}  // namespace torchprof
