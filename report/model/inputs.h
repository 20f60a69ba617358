// What an operator was called with, in Kineto's words.
#pragma once

#include <cstdint>
#include <string>

#include "report/model/device.h"
#include "report/model/intern_table.h"

namespace torchprof {

struct TensorShape {
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;  // empty if it has none, as a sparse tensor, or they are unknown
  std::string dtype;             // "float", "c10::BFloat16", "long int"
  Device device;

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

// For example, "[32, 64] float, [64] float". Scalars are left out, since they may differ from call to call.
std::string describe_inputs(const Inputs& inputs);

// Takes a value of c10::ScalarType.
std::string dtype_name(int scalar_type);

// In bytes; 0 if unknown.
int element_size(std::string_view dtype);
// Multiplies sizes that come from a file. A product that no real tensor has is 0, which means unknown.
inline uint64_t plausible_product(uint64_t a, uint64_t b) {
  return b != 0 && a > (uint64_t{1} << 50) / b ? 0 : a * b;
}

}  // namespace torchprof
