#include "report/analyse/flops/byte_formulas.h"

#include <array>

#include "report/analyse/flops/operands.h"
#include "report/model/kernel_names.h"

namespace torchprof {
namespace {

struct OperatorGroup {
  ByteFormula formula;
  std::string_view names;  // between spaces, without "aten::"; each also stands for its in-place form
};

constexpr auto kGroups = std::to_array<OperatorGroup>({
    {{PassKind::kPointwise, 1},
     " abs neg exp exp2 expm1 log log2 log10 log1p sqrt rsqrt reciprocal sin cos tan tanh erf sigmoid gelu "
     "silu mish elu"
     " leaky_relu hardtanh hardswish hardsigmoid softplus threshold clamp clamp_min clamp_max floor ceil "
     "round trunc"
     " sign sgn nan_to_num bitwise_not tril triu "},
    {{PassKind::kPointwise, 2},
     " add sub mul div pow remainder fmod maximum minimum atan2 lerp masked_fill bitwise_and bitwise_or "
     "bitwise_xor"
     " threshold_backward gelu_backward silu_backward mish_backward sigmoid_backward tanh_backward "
     "leaky_relu_backward"
     " hardtanh_backward hardswish_backward hardsigmoid_backward softplus_backward native_dropout_backward "},
    {{PassKind::kPointwise, 3}, " addcmul addcdiv where "},
    {{PassKind::kComparison, 2}, " eq ne lt le gt ge logical_and logical_or "},
    {{PassKind::kCopy, 2}, " copy "},
    {{PassKind::kFill, 1}, " fill normal uniform "},
    {{PassKind::kConcatenation, 1}, " cat "},
    {{PassKind::kDropout, 1}, " native_dropout "},
    {{PassKind::kReduction, 1},
     " sum mean prod amax amin argmax argmin any all var std var_mean linalg_vector_norm "},
    {{PassKind::kSoftmax, 1}, " _softmax "},
    {{PassKind::kSoftmax, 2}, " _softmax_backward_data "},
    {{PassKind::kLogSoftmax, 1}, " _log_softmax "},
    {{PassKind::kLogSoftmax, 2}, " _log_softmax_backward_data "},
    {{PassKind::kNorm, 1}, " native_layer_norm native_group_norm _fused_rms_norm "},
    {{PassKind::kNorm, 2},
     " native_layer_norm_backward native_group_norm_backward _fused_rms_norm_backward "},
    {{PassKind::kBatchNorm, 1}, " native_batch_norm cudnn_batch_norm miopen_batch_norm "},
    {{PassKind::kBatchNorm, 2},
     " native_batch_norm_backward cudnn_batch_norm_backward miopen_batch_norm_backward "},
});

// The result has the operands' broadcast shape and their widest type. A tensor without dimensions is a
// scalar.
CheckedCount read_and_write(const Operands& in, size_t operands, std::optional<int> result_element) {
  CheckedCount read;
  std::vector<int64_t> shape;  // with the last dimension first
  int widest = 0;
  for (size_t at = 0; at < operands; ++at) {
    if (in.dimensions(at) == 0) continue;
    const TensorShape& tensor = *in.tensor(at);
    read += in.bytes_read(at);
    widest = std::max(widest, element_size(tensor.dtype));
    shape.resize(std::max(shape.size(), tensor.sizes.size()), 1);
    for (size_t i = 0; i < tensor.sizes.size(); ++i) {
      if (shape[i] == 1) shape[i] = tensor.sizes[tensor.sizes.size() - 1 - i];
    }
  }
  CheckedCount written = widest > 0 ? result_element.value_or(widest) : 0;
  for (const int64_t size : shape) written *= size;
  return read + written;
}

CheckedCount concatenation_bytes(const Operands& in) {
  CheckedCount total;
  for (const TensorShape& tensor : in.tensors(0)) {
    CheckedCount bytes = element_size(tensor.dtype);
    for (const int64_t size : tensor.sizes) bytes *= size;
    total += 2 * bytes;
  }
  return total;
}

}  // namespace

std::optional<ByteFormula> find_byte_formula(std::string_view name) {
  constexpr std::string_view kAten = "aten::";
  if (is_compiled_kernel(name)) return ByteFormula{PassKind::kGenerated};
  if (!name.starts_with(kAten) || name.find(' ') != std::string_view::npos) return std::nullopt;
  // The plain form of each of these copies its input, and then calls the in-place form.
  if (name == "aten::masked_fill" || name == "aten::copy" || name == "aten::fill") return std::nullopt;
  name.remove_prefix(kAten.size());
  if (name.ends_with('_')) name.remove_suffix(1);
  const std::string word = " " + std::string(name) + " ";
  for (const OperatorGroup& group : kGroups) {
    if (group.names.find(word) != std::string_view::npos) return group.formula;
  }
  return std::nullopt;
}

CheckedCount bytes_moved(const ByteFormula& formula, const Inputs& inputs) {
  const Operands in(inputs);
  if (const TensorShape* first = in.tensor(0); first != nullptr && first->device.is_meta()) return 0;
  switch (formula.kind) {
    case PassKind::kComparison:
      return read_and_write(in, formula.operands, 1);
    case PassKind::kCopy:
      // A copy between two devices is bound by the link between them.
      if (in.tensor(0) == nullptr || in.tensor(1) == nullptr || in.tensor(0)->device != in.tensor(1)->device)
        return 0;
      return in.bytes(0) + in.bytes_read(1);
    case PassKind::kFill:
      return in.bytes(0);
    case PassKind::kConcatenation:
      return concatenation_bytes(in);
    case PassKind::kDropout:
      return in.bytes_read(0) + in.bytes(0) + in.elements(0);
    case PassKind::kReduction:
      return in.bytes_read(0);
    case PassKind::kGenerated:
      return static_cast<int64_t>(bytes_of_tensors(inputs).value_or(0));
    default:
      return read_and_write(in, formula.operands, std::nullopt);
  }
}

}  // namespace torchprof
