// Reads the sizes and scalars of an operator's call, for the formulas of FLOPs and bytes.
#pragma once

#include <algorithm>
#include <charconv>
#include <span>

#include "report/analyse/flops/checked_count.h"
#include "report/model/inputs.h"

namespace torchprof {

constexpr size_t kAbsent = SIZE_MAX;  // the position of an argument that the operator does not have

// A call's arguments, by position. An argument that is missing or has the wrong type reads as unknown.
class Operands {
 public:
  using Count = CheckedCount;

  explicit Operands(const Inputs& inputs) : inputs_(inputs) {}

  [[nodiscard]] size_t count() const { return inputs_.size(); }
  [[nodiscard]] bool is_scalar(size_t at) const {
    return at < count() && inputs_[at].kind == Input::Kind::kScalar;
  }
  [[nodiscard]] const TensorShape* tensor(size_t at) const {
    const bool found = at < count() && inputs_[at].kind == Input::Kind::kTensor;
    return found && !inputs_[at].tensors.empty() ? inputs_[at].tensors.data() : nullptr;
  }
  [[nodiscard]] std::span<const TensorShape> tensors(size_t at) const {
    return at < count() ? std::span(inputs_[at].tensors) : std::span<const TensorShape>();
  }
  [[nodiscard]] size_t dimensions(size_t at) const { return tensor(at) ? tensor(at)->sizes.size() : 0; }
  [[nodiscard]] Count size(size_t at, size_t dimension) const {
    return dimension < dimensions(at) ? tensor(at)->sizes[dimension] : Count::unknown();
  }
  // The product of the tensor's sizes, starting at dimension `from`.
  [[nodiscard]] Count elements(size_t at, size_t from = 0) const {
    Count product = tensor(at) ? 1 : Count::unknown();
    for (size_t i = from; i < dimensions(at); ++i) product *= size(at, i);
    return product;
  }
  [[nodiscard]] Count element_bytes(size_t at) const {
    return tensor(at) ? bytes_of(tensor(at)->dtype) : Count::unknown();
  }
  [[nodiscard]] Count bytes(size_t at) const { return elements(at) * element_bytes(at); }
  // A broadcast dimension (stride 0) is read only once. An optional tensor that was omitted reads 0 bytes.
  [[nodiscard]] Count bytes_read(size_t at) const {
    const TensorShape* shape = tensor(at);
    if (shape == nullptr) return 0;
    Count product = element_bytes(at);
    for (size_t i = 0; i < shape->sizes.size(); ++i) {
      if (i >= shape->strides.size() || shape->strides[i] != 0) product *= shape->sizes[i];
    }
    return product;
  }
  // The value of a scalar, or of one item of a list. A single value applies to every item, and True is 1.
  [[nodiscard]] Count number(size_t at, size_t item = 0) const {
    if (at >= count()) return Count::unknown();
    std::string_view text = inputs_[at].value;
    if (text.find(',') == std::string_view::npos) item = 0;
    for (; item > 0; --item) {
      const size_t comma = text.find(',');
      if (comma == std::string_view::npos) return Count::unknown();
      text.remove_prefix(comma + 1);
    }
    text.remove_prefix(std::min(text.find_first_not_of("[ "), text.size()));
    text = text.substr(0, text.find_first_of(",]"));
    if (text == "True" || text == "False") return text == "True" ? 1 : 0;
    if (text.ends_with('.')) text.remove_suffix(1);
    int64_t value = -1;
    const char* end = text.data() + text.size();
    return std::from_chars(text.data(), end, value).ptr == end ? value : Count::unknown();
  }
  // The result's element size: from the argument `out_dtype` if it was given, else from the tensor `like`.
  [[nodiscard]] Count result_element_bytes(size_t out_dtype, size_t like) const {
    if (!is_scalar(out_dtype)) return element_bytes(like);
    const std::optional<int64_t> type = number(out_dtype).if_positive();
    return type && *type < 256 ? bytes_of(dtype_name(static_cast<int>(*type))) : Count::unknown();
  }

 private:
  static Count bytes_of(std::string_view dtype) {
    return element_size(dtype) > 0 ? element_size(dtype) : Count::unknown();
  }

  const Inputs& inputs_;
};

}  // namespace torchprof
