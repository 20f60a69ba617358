#include "report/model/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace torchprof {
namespace {

struct Dtype {
  std::string_view name;
  int bytes;
};

// Indexed by c10::ScalarType, to which PyTorch only appends.
// clang-format off
constexpr auto kDtypes = std::to_array<Dtype>({
    {"unsigned char", 1}, {"signed char", 1}, {"short int", 2}, {"int", 4}, {"long int", 8},
    {"c10::Half", 2}, {"float", 4}, {"double", 8},
    {"c10::complex<c10::Half>", 4}, {"c10::complex<float>", 8}, {"c10::complex<double>", 16},
    {"bool", 1}, {"c10::qint8", 1}, {"c10::quint8", 1}, {"c10::qint32", 4},
    {"c10::BFloat16", 2}, {"c10::quint4x2", 1}, {"c10::quint2x4", 1},
    {"c10::bits1x8", 1}, {"c10::bits2x4", 1}, {"c10::bits4x2", 1}, {"c10::bits8", 1}, {"c10::bits16", 2},
    {"c10::Float8_e5m2", 1}, {"c10::Float8_e4m3fn", 1},
    {"c10::Float8_e5m2fnuz", 1}, {"c10::Float8_e4m3fnuz", 1},
    {"short unsigned int", 2}, {"unsigned int", 4}, {"long unsigned int", 8},
    {"c10::dummy_uint1_7_t<1>", 1}, {"c10::dummy_uint1_7_t<2>", 1}, {"c10::dummy_uint1_7_t<3>", 1},
    {"c10::dummy_uint1_7_t<4>", 1}, {"c10::dummy_uint1_7_t<5>", 1}, {"c10::dummy_uint1_7_t<6>", 1},
    {"c10::dummy_uint1_7_t<7>", 1},
    {"c10::dummy_int1_7_t<1>", 1}, {"c10::dummy_int1_7_t<2>", 1}, {"c10::dummy_int1_7_t<3>", 1},
    {"c10::dummy_int1_7_t<4>", 1}, {"c10::dummy_int1_7_t<5>", 1}, {"c10::dummy_int1_7_t<6>", 1},
    {"c10::dummy_int1_7_t<7>", 1},
    {"c10::Float8_e8m0fnu", 1}, {"c10::Float4_e2m1fn_x2", 1},
});
// clang-format on

std::string describe_tensor(const TensorShape& tensor) {
  const std::string_view dtype =
      std::string_view(tensor.dtype).substr(tensor.dtype.starts_with("c10::") ? 5 : 0);
  return fmt::format("[{}]{}{}", fmt::join(tensor.sizes, ", "), dtype.empty() ? "" : " ", dtype);
}

}  // namespace

std::string describe_inputs(const Inputs& inputs) {
  constexpr size_t kMaxTensorsShown = 4;  // per tensor list
  std::vector<std::string> parts;
  for (const Input& input : inputs) {
    std::vector<std::string> tensors;
    for (size_t i = 0; i < std::min(input.tensors.size(), kMaxTensorsShown); ++i)
      tensors.push_back(describe_tensor(input.tensors[i]));
    if (input.tensors.size() > kMaxTensorsShown)
      tensors.push_back(fmt::format("{} more", input.tensors.size() - kMaxTensorsShown));
    if (input.kind == Input::Kind::kTensorList) {
      parts.push_back(tensors.empty() ? "(...)" : fmt::format("({})", fmt::join(tensors, ", ")));
    } else if (!tensors.empty()) {
      parts.push_back(tensors.front());
    }
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::optional<uint64_t> bytes_of_tensors(const Inputs& inputs) {
  uint64_t total = 0;
  for (const Input& input : inputs) {
    if (input.kind == Input::Kind::kOther) return std::nullopt;
    for (const TensorShape& tensor : input.tensors) {
      auto bytes = static_cast<uint64_t>(element_size(tensor.dtype));
      if (std::ranges::count(tensor.sizes, 0) != 0) continue;
      for (size_t i = 0; i < tensor.sizes.size(); ++i) {
        const bool is_broadcast = i < tensor.strides.size() && tensor.strides[i] == 0;
        if (!is_broadcast) bytes = plausible_product(bytes, static_cast<uint64_t>(tensor.sizes[i]));
      }
      if (bytes == 0) return std::nullopt;
      total += bytes;
    }
  }
  return total > 0 ? std::optional(total) : std::nullopt;
}

std::string dtype_name(int scalar_type) {
  const auto index = static_cast<size_t>(scalar_type);
  return index < kDtypes.size() ? std::string(kDtypes[index].name) : "dtype " + std::to_string(scalar_type);
}

int element_size(std::string_view dtype) {
  const auto* found = std::ranges::find(kDtypes, dtype, &Dtype::name);
  return found == kDtypes.end() ? 0 : found->bytes;
}

}  // namespace torchprof
