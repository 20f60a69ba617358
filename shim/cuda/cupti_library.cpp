#include "shim/cuda/cupti_library.h"

#include "shim/os/symbols.h"
#include "shim/os/versioned_symbols.h"

namespace torchprof {

void* cupti_of_torch() {
  void* library =
      library_at(definition_for_library(loaded_library("libtorch_cpu"), "cuptiGetVersion", kCuptiLibrary));
  return library != nullptr ? library : loaded_library(kCuptiLibrary);
}

std::string Cupti::describe(CUptiResult result) const {
  const char* name = nullptr;
  const bool named = get_result_string(result, &name) == CUPTI_SUCCESS && name != nullptr;
  return std::string(named ? name : "error") + " (" + std::to_string(result) + ")";
}

std::optional<Cupti> bind_cupti(void* library) {
  Cupti cupti{.library = library};
  bind(cupti.enable_runtime_api, library, "cuptiActivityEnableRuntimeApi");
  bind(cupti.enable_driver_api, library, "cuptiActivityEnableDriverApi");
  bind(cupti.enable_all_sync_records, library, "cuptiActivityEnableAllSyncRecords");
  const bool complete = bind(cupti.get_version, library, "cuptiGetVersion") &&
                        bind(cupti.get_result_string, library, "cuptiGetResultString") &&
                        bind(cupti.get_timestamp, library, "cuptiGetTimestamp") &&
                        bind(cupti.get_callback_name, library, "cuptiGetCallbackName") &&
                        bind(cupti.get_graph_node_id, library, "cuptiGetGraphNodeId") &&
                        bind(cupti.subscribe, library, "cuptiSubscribe") &&
                        bind(cupti.unsubscribe, library, "cuptiUnsubscribe") &&
                        bind(cupti.enable_callback, library, "cuptiEnableCallback") &&
                        bind(cupti.enable_domain, library, "cuptiEnableDomain") &&
                        bind(cupti.enable_all_domains, library, "cuptiEnableAllDomains") &&
                        bind(cupti.register_clock, library, "cuptiActivityRegisterTimestampCallback") &&
                        bind(cupti.set_thread_id_type, library, "cuptiSetThreadIdType") &&
                        bind(cupti.register_callbacks, library, "cuptiActivityRegisterCallbacks") &&
                        bind(cupti.enable, library, "cuptiActivityEnable") &&
                        bind(cupti.disable, library, "cuptiActivityDisable") &&
                        bind(cupti.flush_all, library, "cuptiActivityFlushAll") &&
                        bind(cupti.get_next_record, library, "cuptiActivityGetNextRecord") &&
                        bind(cupti.get_dropped_records, library, "cuptiActivityGetNumDroppedRecords");
  return complete ? std::optional(cupti) : std::nullopt;
}

}  // namespace torchprof
