// Binds to the libcupti (11.8 to 13) that the process has already loaded; loading our own could put two in
// one process. Optional functions are detected by name, because 11.8 and 12.1 report the same version.
#pragma once

#include <cupti.h>

#include <optional>
#include <string>

namespace torchprof {

constexpr std::string_view kCuptiLibrary = "libcupti";

struct Cupti {
  void* library;
  bool is_shared;  // see shared_cupti.h
  decltype(&cuptiGetVersion) get_version;
  decltype(&cuptiGetResultString) get_result_string;
  decltype(&cuptiGetTimestamp) get_timestamp;
  decltype(&cuptiGetCallbackName) get_callback_name;
  decltype(&cuptiGetGraphNodeId) get_graph_node_id;
  decltype(&cuptiSubscribe) subscribe;
  decltype(&cuptiUnsubscribe) unsubscribe;
  decltype(&cuptiEnableCallback) enable_callback;
  decltype(&cuptiEnableDomain) enable_domain;
  decltype(&cuptiEnableAllDomains) enable_all_domains;
  decltype(&cuptiActivityRegisterTimestampCallback) register_clock;
  decltype(&cuptiSetThreadIdType) set_thread_id_type;
  decltype(&cuptiActivityRegisterCallbacks) register_callbacks;
  decltype(&cuptiActivityEnable) enable;
  decltype(&cuptiActivityDisable) disable;
  decltype(&cuptiActivityFlushAll) flush_all;
  decltype(&cuptiActivityGetNextRecord) get_next_record;
  decltype(&cuptiActivityGetNumDroppedRecords) get_dropped_records;
  // Null in older versions.
  CUptiResult (*enable_runtime_api)(CUpti_CallbackId, uint8_t);
  CUptiResult (*enable_driver_api)(CUpti_CallbackId, uint8_t);
  CUptiResult (*enable_all_sync_records)(uint8_t);

  // Returns text such as "CUPTI_ERROR_NOT_INITIALIZED (15)".
  [[nodiscard]] std::string describe(CUptiResult result) const;
};

// Returns a handle, for bind_cupti(), to the copy that PyTorch's own profiler uses. Null if none is loaded.
void* cupti_of_torch();
// Calls no CUPTI function. Returns nullopt if `library` is null or lacks a required function.
std::optional<Cupti> bind_cupti(void* library);

}  // namespace torchprof
