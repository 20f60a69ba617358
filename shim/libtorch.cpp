#include "shim/libtorch.h"

#include "shim/symbols.h"

namespace torchprof {
namespace {

template <typename Function>
bool find(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(hidden_definition(name));
  return function != nullptr;
}

}  // namespace

std::optional<LibTorch> find_libtorch() {
  LibTorch torch;
  const bool complete = find(torch.add_callback, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE") &&
                        find(torch.remove_callback, "_ZN2at14removeCallbackEm") &&
                        find(torch.next_sequence_number, "_ZN2at15sequence_number4peekEv") &&
                        find(torch.grad_enabled, "_ZN3c108GradMode10is_enabledEv") &&
                        find(torch.record_function_enabled, "_ZN2at23isRecordFunctionEnabledEv") &&
                        find(torch.name, "_ZNK2at14RecordFunction4nameEv") &&
                        find(torch.autograd_thread, "_ZN2at14RecordFunction15currentThreadIdEv") &&
                        find(torch.construct, "_ZN2at14RecordFunctionC1ENS_11RecordScopeE") &&
                        find(torch.destroy, "_ZN2at14RecordFunctionD1Ev");
  return complete ? std::optional(torch) : std::nullopt;
}

}  // namespace torchprof
