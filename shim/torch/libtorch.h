// The functions that we call in the LibTorch that the program loaded.
#pragma once

#include <optional>

#include "shim/torch/record_function_abi.h"

namespace torchprof {

struct LibTorch {
  uint64_t (*add_callback)(RecordFunctionCallback) = nullptr;
  void (*remove_callback)(uint64_t) = nullptr;
  uint64_t (*next_sequence_number)() = nullptr;
  bool (*grad_enabled)() = nullptr;
  bool (*record_function_enabled)() = nullptr;
  const char* (*name)(const RecordFunction*) = nullptr;
  uint64_t (*autograd_thread)() = nullptr;
  void (*construct)(RecordFunction*, uint8_t scope) = nullptr;
  void (*destroy)(RecordFunction*) = nullptr;

  // Needed only for injecting into callback lists. Any of these may be null.
  GetCallbacks* step_callbacks_unless_empty = nullptr;
  const ThreadCallbacks* (*thread_callbacks)() = nullptr;
  void (*enable_record_function)(bool) = nullptr;

  const bool* anomaly_mode = nullptr;  // null if it cannot be found

  // Needed only for recording inputs. If one is missing, all are null.
  bool (*is_tensor_list)(const Value*) = nullptr;
  // Returns a shared_ptr: by value in some versions, and by reference in others.
  HiddenResult (*tensor_type)() = nullptr;
  void (*construct_tensor)(void* tensor, uint64_t keys, uint16_t dtype, uint32_t optional_device) = nullptr;
  void (*destroy_tensor)(void* tensor) = nullptr;
  const void* undefined_tensor = nullptr;
};

// Returns nullopt if a required function is missing, as it is before PyTorch 2.1.
std::optional<LibTorch> find_libtorch();

}  // namespace torchprof
