// An operator's inputs: shapes, dtypes and scalar values, named as Kineto names them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "report/model/device.h"
#include "report/model/intern_table.h"

namespace torchprof {

struct TensorShape {
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;  // empty if unknown, or if the tensor has none (a sparse tensor)
  std::string dtype;             // "float", "c10::BFloat16", "long int"
  Device device;

  auto operator<=>(const TensorShape&) const = default;
};

struct Input {
  // kOther includes None, and tensors that are undefined, nested or of symbolic size.
  enum class Kind : uint8_t { kOther, kTensor, kTensorList, kScalar, kScalarList };

  Kind kind = Kind::kOther;
  std::vector<TensorShape> tensors;  // one entry for a tensor; empty for a list of more than 30
  std::string value;                 // scalars only: "1", "0.5", "True", "[1, 1]"; empty if unknown

  auto operator<=>(const Input&) const = default;
};

using Inputs = std::vector<Input>;
enum class InputsIndex : uint32_t { kNone };

// For example, "[32, 64] float, [64] float". Scalars are left out, since they may differ from call to call.
std::string describe_inputs(const Inputs& inputs);

// The size of all the tensors, with a broadcast dimension counted once. Unset if any input is unknown.
std::optional<uint64_t> bytes_of_tensors(const Inputs& inputs);

std::string dtype_name(int scalar_type);   // takes a value of c10::ScalarType
int element_size(std::string_view dtype);  // in bytes; 0 if unknown

// Multiplies sizes read from a file. Returns 0 (unknown) if the product is too large for any real tensor.
inline uint64_t plausible_product(uint64_t a, uint64_t b) {
  return b != 0 && a > (uint64_t{1} << 50) / b ? 0 : a * b;
}

inline uint64_t element_count(std::span<const int64_t> sizes) {
  uint64_t count = 1;
  for (const int64_t size : sizes) count = plausible_product(count, static_cast<uint64_t>(size));
  return count;
}

// Returns null unless that input is one tensor.
inline const TensorShape* tensor_at(const Inputs& inputs, size_t position) {
  const bool known = position < inputs.size() && inputs[position].kind == Input::Kind::kTensor &&
                     !inputs[position].tensors.empty();
  return known ? inputs[position].tensors.data() : nullptr;
}

}  // namespace torchprof
