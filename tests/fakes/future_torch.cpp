// A fake PyTorch whose RecordFunction has an unknown layout, as a future release might.
// run_operators() runs one "future::op" inside one range, "future range", three times.
// run_collective() announces a collective. torchprof must not ask for its metadata.
#include <cstdlib>
#include <cstring>
#include <vector>

#include "shim/torch/record_function_abi.h"

namespace torchprof {
struct RecordFunction {
  std::array<char, 400> unknown;
  const char* name;
};
}  // namespace torchprof

using torchprof::RecordFunction;
using torchprof::RecordFunctionCallback;

uint64_t add(RecordFunctionCallback callback) asm("_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
const char* name_of(const RecordFunction* function) asm("_ZNK2at14RecordFunction4nameEv");
uint64_t thread() asm("_ZN2at14RecordFunction15currentThreadIdEv");
void construct(RecordFunction* function, uint8_t scope) asm("_ZN2at14RecordFunctionC1ENS_11RecordScopeE");
void destroy(RecordFunction* function) asm("_ZN2at14RecordFunctionD1Ev");
void* step_callbacks(void* result, uint8_t scope) asm("_ZN2at16getStepCallbacksENS_11RecordScopeE");

void remove_callback(uint64_t handle) asm("_ZN2at14removeCallbackEm");
uint64_t peek() asm("_ZN2at15sequence_number4peekEv");
bool grad_enabled() asm("_ZN3c108GradMode10is_enabledEv");
bool record_function_enabled() asm("_ZN2at23isRecordFunctionEnabledEv");

namespace {

// Aborts if a callback is still registered at exit. PyTorch frees its list then, while other threads may use
// it.
struct Callbacks : std::vector<RecordFunctionCallback> {
  ~Callbacks() {
    for (const RecordFunctionCallback& callback : *this) {
      if (callback.scopes[0] || callback.scopes[torchprof::kUserScope]) std::abort();
    }
  }
} callbacks;

template <typename Body>
void observed(const char* name, uint8_t scope, Body body) {
  RecordFunction function{};
  construct(&function, scope);
  function.name = name;
  for (const RecordFunctionCallback& callback : callbacks) {
    if (!callback.scopes[scope]) continue;
    const torchprof::OwnedContext owned = callback.pair.start(function);
    body();
    callback.pair.end(function, owned.context);
  }
}

}  // namespace

uint64_t add(RecordFunctionCallback callback) {
  callbacks.push_back(callback);
  return callbacks.size();
}
const char* name_of(const RecordFunction* function) { return function->name; }
uint64_t thread() { return 1; }
void remove_callback(uint64_t handle) { callbacks[handle - 1].scopes = {}; }
uint64_t peek() { return 0; }
bool grad_enabled() { return true; }
bool record_function_enabled() { return true; }
void construct(RecordFunction* function, uint8_t scope) {
  function->unknown.fill(0x33);
  step_callbacks(function, scope);
}
void destroy(RecordFunction* /*function*/) {}
void* step_callbacks(void* result, uint8_t /*scope*/) { return result; }

void save_metadata() asm("_ZN5torch8profiler4impl12saveNcclMetaB5cxx11ERKN2at14RecordFunctionEb");
void save_metadata() { std::abort(); }

extern "C" void run_collective() {
  observed("record_param_comms", 0, [] {});
}

extern "C" void run_operators() {
  for (int i = 0; i < 3; ++i)
    observed("future range", torchprof::kUserScope, [] { observed("future::op", 0, [] {}); });
}
