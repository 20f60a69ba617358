// The libcupti that the process already has, from 11.8 to 13. Loading our own could put two in one process.
// Functions are tested for by name, since versions do not tell: 11.8 and 12.1 report the same one.
#pragma once

#include <cupti.h>

#include <optional>
#include <string>

namespace torchprof {

struct Cupti {
  decltype(&cuptiGetVersion) get_version;
  decltype(&cuptiGetResultString) get_result_string;
  decltype(&cuptiGetTimestamp) get_timestamp;
  decltype(&cuptiGetCallbackName) get_callback_name;
  decltype(&cuptiGetGraphNodeId) get_graph_node_id;
  decltype(&cuptiSubscribe) subscribe;
  decltype(&cuptiUnsubscribe) unsubscribe;
  decltype(&cuptiEnableCallback) enable_callback;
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

  // "CUPTI_ERROR_NOT_INITIALIZED (15)"
  [[nodiscard]] std::string describe(CUptiResult result) const;
};

// Calls nothing in it. Nothing if `library` is null, or lacks a function that every version has.
std::optional<Cupti> bind_cupti(void* library);

}  // namespace torchprof
