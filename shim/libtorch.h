// The functions that we call in the LibTorch that the program loaded.
#pragma once

#include <optional>

#include "shim/record_function_abi.h"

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
};

// Nothing if a function is missing, as before PyTorch 2.1.
std::optional<LibTorch> find_libtorch();

}  // namespace torchprof
