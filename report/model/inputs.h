// What an operator was called with, in Kineto's words.
#pragma once

#include <cstdint>
#include <string>

#include "report/model/intern_table.h"

namespace torchprof {

struct TensorShape {
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;  // empty if it has none, as a sparse tensor, or they are unknown
  std::string dtype;             // "float", "c10::BFloat16", "long int"
  std::string device;            // "cpu", "cuda:0", "meta"; empty if unknown

  auto operator<=>(const TensorShape&) const = default;
};

struct Input {
  // kOther is also None, and a tensor that is undefined, nested or of symbolic size.
  enum class Kind : uint8_t { kOther, kTensor, kTensorList, kScalar, kScalarList };

  Kind kind = Kind::kOther;
  std::vector<TensorShape> tensors;  // one for a tensor; none for a list of more than 30
  std::string value;                 // of scalars: "1", "0.5", "True", "[1, 1]"; empty if unknown

  auto operator<=>(const Input&) const = default;
};

using Inputs = std::vector<Input>;
enum class InputsIndex : uint32_t { kNone };

// These take PyTorch's numbers.
std::string dtype_name(int scalar_type);
std::string device_name(int device_type, int index);
// In bytes; 0 if unknown.
int element_size(std::string_view dtype);

}  // namespace torchprof
