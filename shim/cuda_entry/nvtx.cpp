// Records the program's NVTX ranges in the default domain; libraries such as NCCL use other domains. NVTX
// lets the library named in NVTX_INJECTION64_PATH fill in its function table. Doing that, instead of using
// CUPTI, makes these ordinary ranges: they need no GPU, can mark steps, and survive a kill.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstring>

#include "collector/base/errno_guard.h"
#include "shim/entry/attach.h"
#include "shim/entry/lifecycle.h"
#include "shim/os/symbols.h"
#include "shim/process/process_recording.h"
#include "shim/spans/spans.h"

namespace torchprof {
namespace {

struct Stack {
  std::array<OpenSpan*, 64> spans;  // ranges nested deeper than this are not recorded
  size_t depth;
};
[[gnu::tls_model("initial-exec")]] thread_local Stack pushed;

// NVTX ranges are recorded only once the process has loaded torch, which may happen at any time.
bool is_profiling() {
  static std::atomic<int> checks = 0;
  if (this_controller.load(std::memory_order_relaxed) != nullptr) return true;
  return checks < 64 && ++checks != 0 && loaded_library("libtorch_cpu") != nullptr && attach();
}

OpenSpan* begin(const char* text) {
  if (text == nullptr || !is_profiling()) return nullptr;
  // torch.autograd.profiler.emit_nvtx() repeats every operator as "aten::linear, seq = 778, op_id = 11199".
  if (std::strstr(text, ", op_id = ") == nullptr) return begin_range(text);
  static std::atomic<bool> notice_added = false;
  if (!notice_added.exchange(true))
    add_notice(
        "The program runs under emit_nvtx(), whose overhead is included in these times. The NVTX ranges that "
        "it emits are left out, because they duplicate the operators.");
  return nullptr;
}

const char* text_of(const nvtxEventAttributes_t* event) {
  const bool narrow = event != nullptr && (event->messageType == NVTX_MESSAGE_TYPE_ASCII ||
                                           event->messageType == NVTX_MESSAGE_TYPE_REGISTERED);
  return narrow ? event->message.ascii : nullptr;
}

// push() and pop() return what NVTX itself returns with no tool attached.
int push(const char* text) {
  if (pushed.depth < pushed.spans.size()) pushed.spans[pushed.depth] = begin(text);
  ++pushed.depth;
  return NVTX_NO_PUSH_POP_TRACKING;
}

int pop() {
  if (pushed.depth > 0 && --pushed.depth < pushed.spans.size()) end_range(pushed.spans[pushed.depth]);
  return NVTX_NO_PUSH_POP_TRACKING;
}

// An id selects a slot modulo the table's size, and is never reused, so a stale or invalid id ends no range.
struct Started {
  std::atomic<nvtxRangeId_t> id;
  OpenSpan* span;
};
std::array<Started, 1024> started;

nvtxRangeId_t start(const char* text) {
  static std::atomic<nvtxRangeId_t> last_id = 0;
  for (size_t attempt = 0; attempt < started.size(); ++attempt) {
    const nvtxRangeId_t id = ++last_id;
    Started& slot = started[id % started.size()];
    if (nvtxRangeId_t free = 0; slot.id.compare_exchange_strong(free, id)) {
      slot.span = begin(text);
      return id;
    }
  }
  return 0;
}

void end(nvtxRangeId_t id) {
  Started& slot = started[id % started.size()];
  OpenSpan* span = slot.span;
  if (id != 0 && slot.id.compare_exchange_strong(id, 0)) end_range(span);
}

using Domain = nvtxDomainHandle_t;
using Event = const nvtxEventAttributes_t*;

template <typename Function>
void fill(NvtxFunctionTable table, unsigned size, unsigned id, Function* function) {
  if (id < size && table[id] != nullptr)
    *table[id] = reinterpret_cast<NvtxFunctionPointer>(reinterpret_cast<void*>(function));
}

void fill_core(NvtxFunctionTable table, unsigned size) {
  const auto set = [&](unsigned id, auto function) { fill(table, size, id, +function); };
  set(NVTX_CBID_CORE_RangePushA, push);
  set(NVTX_CBID_CORE_RangePushW, [](const wchar_t*) { return push(nullptr); });
  set(NVTX_CBID_CORE_RangePushEx, [](Event event) { return push(text_of(event)); });
  set(NVTX_CBID_CORE_RangePop, pop);
  set(NVTX_CBID_CORE_RangeStartA, start);
  set(NVTX_CBID_CORE_RangeStartEx, [](Event event) { return start(text_of(event)); });
  set(NVTX_CBID_CORE_RangeEnd, end);
}

void fill_domains(NvtxFunctionTable table, unsigned size) {
  const auto set = [&](unsigned id, auto function) { fill(table, size, id, +function); };
  const auto other_domain = [](const void*) { return reinterpret_cast<Domain>(&started); };
  set(NVTX_CBID_CORE2_DomainCreateA, other_domain);
  set(NVTX_CBID_CORE2_DomainCreateW, other_domain);
  // A registered string's handle is a copy of its text.
  set(NVTX_CBID_CORE2_DomainRegisterStringA, [](Domain domain, const char* text) {
    return domain == nullptr && text != nullptr ? strdup(text) : nullptr;
  });
  set(NVTX_CBID_CORE2_DomainRangePushEx, [](Domain domain, Event event) {
    return domain == nullptr ? push(text_of(event)) : NVTX_NO_PUSH_POP_TRACKING;
  });
  set(NVTX_CBID_CORE2_DomainRangePop,
      [](Domain domain) { return domain == nullptr ? pop() : NVTX_NO_PUSH_POP_TRACKING; });
  set(NVTX_CBID_CORE2_DomainRangeStartEx,
      [](Domain domain, Event event) { return domain == nullptr ? start(text_of(event)) : 0; });
  set(NVTX_CBID_CORE2_DomainRangeEnd, [](Domain, nvtxRangeId_t id) { end(id); });
}

}  // namespace

// Each library that uses NVTX has its own copy of NVTX, and each copy calls this function.
int initialize_nvtx(NvtxGetExportTableFunc_t get_table) TORCHPROF_INTERPOSE("InitializeInjectionNvtx2");
int initialize_nvtx(NvtxGetExportTableFunc_t get_table) {
  const ErrnoGuard guard;
  const auto* modules = static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  const Settings& settings = start_library().settings;
  if (modules == nullptr || !settings.enable || settings.cuda == CudaMode::kOff || !is_preloaded()) return 0;
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (modules->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size) != 0) fill_core(table, size);
  if (modules->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size) != 0) fill_domains(table, size);
  return 1;
}

}  // namespace torchprof
