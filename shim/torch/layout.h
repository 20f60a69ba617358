// The offsets of the PyTorch fields that only inline functions expose. The known layouts are generated from
// PyTorch's headers, and a layout is used only after it is checked against the loaded LibTorch.
#pragma once

#include "collector/base/field_at.h"
#include "shim/torch/libtorch.h"

namespace torchprof {

// Sizes and offsets are in bytes.
struct TorchLayout {
  // at::RecordFunction
  size_t size;
  size_t scope;
  size_t sequence_number;
  size_t forward_thread;
  size_t debug_handle;
  size_t inputs;
  // c10::IValue, and what it points to
  uint32_t boolean_tag;
  uint32_t list_tag;
  size_t list_items;
  size_t complex_value;
  // c10::TensorImpl
  size_t tensor_size;
  size_t sizes;
  size_t dtype;
  size_t device;
  size_t has_device;
  size_t size_policy_bit;

  [[nodiscard]] SizePolicy size_policy(const void* tensor) const {
    return static_cast<SizePolicy>(field_at<uint16_t>(tensor, size_policy_bit / 8) >> size_policy_bit % 8 &
                                   3);
  }
};

// The first checks only RecordFunction's fields, and returns null if no layout matches. The second checks
// all.
const TorchLayout* match_layout(const LibTorch& torch);
std::optional<TorchLayout> match_layout_of_values(const LibTorch& torch);

}  // namespace torchprof
