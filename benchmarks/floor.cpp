// A library to preload that shows the minimum cost of any RecordFunction profiler. At each span's start and
// end, it stores the cycle counter and a pointer in a small ring buffer, which nothing reads.
#include "collector/base/processor.h"
#include "shim/os/symbols.h"
#include "shim/torch/record_function_abi.h"

namespace torchprof {
namespace {

struct Edge {
  uint64_t ticks;
  const char* name;
};

[[gnu::tls_model("initial-exec")]] thread_local volatile Edge* ring;
[[gnu::tls_model("initial-exec")]] thread_local uint16_t next_edge;
const char* (*name_of)(const RecordFunction*);

void store_edge(const char* name) {
  if (ring == nullptr) ring = new Edge[1 << 16];
  volatile Edge& edge = ring[next_edge++];
  edge.ticks = read_cycle_counter();
  edge.name = name;
}

void* attach() {
  name_of = reinterpret_cast<decltype(name_of)>(original_definition("_ZNK2at14RecordFunction4nameEv"));
  RecordFunctionCallback callback;
  callback.pair.start = [](const RecordFunction& function) {
    store_edge(name_of(&function));
    return OwnedContext{nullptr};
  };
  callback.pair.end = [](const RecordFunction&, ObserverContext*) { store_edge(nullptr); };
  callback.scopes.fill(true);
  void* add = original_definition("_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
  reinterpret_cast<uint64_t (*)(RecordFunctionCallback)>(add)(callback);
  return original_definition(STEP_CALLBACKS_UNLESS_EMPTY);
}

}  // namespace

void* step_callbacks(void* result, uint8_t scope) TORCHPROF_INTERPOSE(STEP_CALLBACKS_UNLESS_EMPTY);
void* step_callbacks(void* result, uint8_t scope) {
  static const auto real = reinterpret_cast<decltype(&step_callbacks)>(attach());
  return real(result, scope);
}

}  // namespace torchprof
