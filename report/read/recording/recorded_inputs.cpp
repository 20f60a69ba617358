#include "report/read/recording/recorded_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "collector/recording/input_values.h"

namespace torchprof {
namespace {

// Formats a float as c10::IValue prints it.
std::string format_real(double value) {
  const bool whole = value >= -0x1p63 && value < 0x1p63 && value == std::trunc(value);
  return whole ? fmt::format("{}.", static_cast<int64_t>(value)) : fmt::format("{:.17g}", value);
}

class Decoder {
 public:
  explicit Decoder(std::span<const int64_t> words) : rest_(words) {}

  Inputs decode() {
    Inputs inputs;
    while (!rest_.empty()) inputs.push_back(input(head()));
    return damaged_ ? Inputs() : inputs;
  }

 private:
  std::vector<int64_t> take(size_t count) {
    damaged_ |= count > rest_.size();
    const std::span<const int64_t> taken = rest_.first(std::min(count, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return {taken.begin(), taken.end()};
  }

  ValueHead head() {
    const std::vector<int64_t> word = take(1);
    return word.empty() ? ValueHead{} : std::bit_cast<ValueHead>(word[0]);
  }

  TensorShape tensor(const ValueHead& head) {
    if (head.kind == ValueKind::kOther) return {};
    const size_t strides = head.kind == ValueKind::kTensor ? head.count : 0;
    return {take(head.count), take(strides), dtype_name(head.dtype), {head.device_type, head.device_index}};
  }

  std::string scalar(const ValueHead& head) {
    const std::vector<int64_t> words = take(head.count);
    if (words.empty()) return {};
    if (head.kind == ValueKind::kInteger) return std::to_string(words[0]);
    if (head.kind == ValueKind::kBoolean) return words[0] != 0 ? "True" : "False";
    std::string real = format_real(std::bit_cast<double>(words[0]));
    if (words.size() == 1) return real;
    const auto imaginary = std::bit_cast<double>(words.back());
    return fmt::format("{}{}{}j", real, imaginary >= 0 ? '+' : '-', format_real(std::abs(imaginary)));
  }

  Input input(const ValueHead& first) {
    switch (first.kind) {
      case ValueKind::kOther:
        return {};
      case ValueKind::kTensor:
      case ValueKind::kTensorWithoutStrides:
        return {Input::Kind::kTensor, {tensor(first)}};
      case ValueKind::kTensorList: {
        Input list{Input::Kind::kTensorList};
        while (list.tensors.size() < first.count && !damaged_) list.tensors.push_back(tensor(head()));
        return list;
      }
      case ValueKind::kScalarList: {
        std::vector<std::string> items;
        while (items.size() < first.count && !damaged_) items.push_back(scalar(head()));
        const bool known = std::ranges::count(items, "") == 0;
        return {Input::Kind::kScalarList, {}, known ? fmt::format("[{}]", fmt::join(items, ", ")) : ""};
      }
      default:
        return {Input::Kind::kScalar, {}, scalar(first)};
    }
  }

  std::span<const int64_t> rest_;
  bool damaged_ = false;
};

}  // namespace

Inputs decode_inputs(std::span<const int64_t> words) { return Decoder(words).decode(); }

}  // namespace torchprof
