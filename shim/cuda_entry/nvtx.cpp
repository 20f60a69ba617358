// Records the program's NVTX ranges. NVTX lets the library named in NVTX_INJECTION64_PATH fill in its
// function table. Doing that, instead of using CUPTI, makes these ordinary ranges: they need no GPU, can mark
// steps, and survive a kill.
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

// A domain's handle is a hash of its name. The default domain's is 0.
using Domain = uintptr_t;
constexpr Domain kIgnoredDomain = 1;

// These libraries put a range around each of their calls, for which the operators and kernels already stand.
constexpr auto kLibraryDomains =
    std::to_array<std::string_view>({"nccl", "cccl", "cub", "thrust", "cublas*", "cudnn*", "cufft*",
                                     "cusolver*", "cusparse*", "cufile*", "nvshmem*"});

Domain domain_named(const char* name) {
  const ErrnoGuard guard;
  const std::string plain = lower_case(name != nullptr ? name : "");
  const bool is_ignored = std::ranges::any_of(
      kLibraryDomains, [&](std::string_view pattern) { return matches_pattern(pattern, plain); });
  return is_ignored ? kIgnoredDomain : hash_text(name != nullptr ? name : "") | 2;
}

// The ranges of all domains share one stack, and a pop ends the latest range of its own domain.
struct Stack {
  struct Entry {
    Domain domain;
    OpenSpan* span;
  };
  std::array<Entry, 64> entries;  // ranges nested deeper than this are not recorded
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
int push(const char* text, Domain domain = 0) {
  if (domain == kIgnoredDomain) return NVTX_NO_PUSH_POP_TRACKING;
  if (pushed.depth < pushed.entries.size()) pushed.entries[pushed.depth] = {domain, begin(text)};
  ++pushed.depth;
  return NVTX_NO_PUSH_POP_TRACKING;
}

int pop(Domain domain) {
  if (domain != kIgnoredDomain && pushed.depth > pushed.entries.size()) {
    --pushed.depth;
    return NVTX_NO_PUSH_POP_TRACKING;
  }
  for (size_t i = std::min(pushed.depth, pushed.entries.size()); i-- > 0;) {
    if (pushed.entries[i].domain != domain) continue;
    end_range(pushed.entries[i].span);
    for (--pushed.depth; i < pushed.depth; ++i) pushed.entries[i] = pushed.entries[i + 1];
    break;
  }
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

using Event = const nvtxEventAttributes_t*;

template <typename Function>
void fill(NvtxFunctionTable table, unsigned size, unsigned id, Function* function) {
  if (id < size && table[id] != nullptr)
    *table[id] = reinterpret_cast<NvtxFunctionPointer>(reinterpret_cast<void*>(function));
}

void fill_core(NvtxFunctionTable table, unsigned size) {
  const auto set = [&](unsigned id, auto function) { fill(table, size, id, +function); };
  set(NVTX_CBID_CORE_RangePushA, [](const char* text) { return push(text); });
  set(NVTX_CBID_CORE_RangePushW, [](const wchar_t*) { return push(nullptr); });
  set(NVTX_CBID_CORE_RangePushEx, [](Event event) { return push(text_of(event)); });
  set(NVTX_CBID_CORE_RangePop, [] { return pop(0); });
  set(NVTX_CBID_CORE_RangeStartA, start);
  set(NVTX_CBID_CORE_RangeStartEx, [](Event event) { return start(text_of(event)); });
  set(NVTX_CBID_CORE_RangeEnd, end);
}

void fill_domains(NvtxFunctionTable table, unsigned size) {
  const auto set = [&](unsigned id, auto function) { fill(table, size, id, +function); };
  set(NVTX_CBID_CORE2_DomainCreateA, domain_named);
  set(NVTX_CBID_CORE2_DomainCreateW, [](const wchar_t*) { return kIgnoredDomain; });
  // A registered string's handle is a copy of its text.
  set(NVTX_CBID_CORE2_DomainRegisterStringA, [](Domain domain, const char* text) {
    return domain != kIgnoredDomain && text != nullptr ? strdup(text) : nullptr;
  });
  set(NVTX_CBID_CORE2_DomainRangePushEx,
      [](Domain domain, Event event) { return push(text_of(event), domain); });
  set(NVTX_CBID_CORE2_DomainRangePop, pop);
  set(NVTX_CBID_CORE2_DomainRangeStartEx,
      [](Domain domain, Event event) { return domain != kIgnoredDomain ? start(text_of(event)) : 0; });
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
