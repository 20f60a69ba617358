#include "shim/torch/libtorch.h"

#include "shim/os/symbols.h"

namespace torchprof {
namespace {

template <typename Function>
bool find(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(original_definition(name));
  return function != nullptr;
}

#define TENSOR_CONSTRUCTOR(optional) "_ZN3c1010TensorImplC1ENS_14DispatchKeySetEN6caffe28TypeMetaE" optional

LibTorch with_functions_for_inputs(const LibTorch& without) {
  // Search the main program first, because a C++ program may hold the copy of this singleton that is in use.
  constexpr const char* kUndefined = "_ZN3c1019UndefinedTensorImpl10_singletonE";
  LibTorch torch = without;
  torch.undefined_tensor = symbol_in(main_program(), kUndefined);
  void* library = loaded_library("libtorch_cpu");
  const bool complete =
      (torch.undefined_tensor != nullptr || bind(torch.undefined_tensor, library, kUndefined)) &&
      bind(torch.is_tensor_list, library, "_ZNK3c106IValue12isTensorListEv") &&
      bind(torch.tensor_type, library, "_ZN3c1010TensorType3getEv") &&
      bind(torch.destroy_tensor, library, "_ZN3c1010TensorImplD1Ev") &&
      (bind(torch.construct_tensor, library, TENSOR_CONSTRUCTOR("St8optionalINS_6DeviceEE")) ||
       bind(torch.construct_tensor, library, TENSOR_CONSTRUCTOR("NS_8optionalINS_6DeviceEEE")));
  return complete ? torch : without;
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
  find(torch.step_callbacks_unless_empty, STEP_CALLBACKS_UNLESS_EMPTY);
  find(torch.anomaly_mode, "_ZN5torch8autograd11AnomalyMode8_enabledE");
  find(torch.thread_callbacks, "_ZN2at24get_record_function_tls_Ev");
  find(torch.enable_record_function, "_ZN2at20enableRecordFunctionEb");
  return complete ? std::optional(with_functions_for_inputs(torch)) : std::nullopt;
}

}  // namespace torchprof
