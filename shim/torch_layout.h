// Where PyTorch keeps the fields that it offers only through inline functions. The known layouts come from
// the real headers, and one is used only if the loaded LibTorch is seen to match it.
#pragma once

#include <cstddef>
#include <cstring>

#include "shim/libtorch.h"

namespace torchprof {

// Of at::RecordFunction, in bytes.
struct TorchLayout {
  size_t size;
  size_t scope;
  size_t sequence_number;
  size_t forward_thread;
  size_t debug_handle;
};

// Null if none matches.
const TorchLayout* match_layout(const LibTorch& torch);

template <typename Field>
Field field_at(const void* object, size_t offset) {
  Field value;
  std::memcpy(&value, static_cast<const std::byte*>(object) + offset, sizeof value);
  return value;
}

}  // namespace torchprof
