#include "report/analyse/flops/flop_formulas.h"

#include <algorithm>
#include <array>

#include "report/analyse/flops/operands.h"
#include "report/model/kernel_names.h"

namespace torchprof {
namespace {

using Count = CheckedCount;

FlopCost multiply_adds(Count count, Count bytes) {
  const Count flops = 2 * count;
  if (!flops.known()) return {};
  return flops == 0 ? FlopCost{FlopStatus::kNoWork} : FlopCost{FlopStatus::kCounted, flops, bytes};
}

FlopCost no_formula(const Operands& /*in*/) { return {FlopStatus::kNoFormula}; }
FlopCost sparse(const Operands& /*in*/) { return {FlopStatus::kSparse}; }

// Matrix products

struct ProductArguments {
  size_t left = 0;             // the left operand's position; the right operand is next
  size_t left_dimensions = 2;  // 3 with a batch, and 1 for a vector
  size_t right_dimensions = 2;
  size_t addend = kAbsent;
  size_t out_dtype = kAbsent;
  bool sums_batches = false;
};

FlopCost product(const Operands& in, const ProductArguments& form, std::optional<Count> result_element = {}) {
  const size_t left = form.left;
  const size_t right = left + 1;
  if (in.dimensions(left) != form.left_dimensions || in.dimensions(right) != form.right_dimensions) return {};
  const size_t batched = form.left_dimensions == 3 ? 1 : 0;
  const Count batch = batched ? in.size(left, 0) : 1;
  const Count rows = form.left_dimensions > 1 ? in.size(left, batched) : 1;
  const Count columns = form.right_dimensions > 1 ? in.size(right, batched + 1) : 1;
  const Count inner = in.size(left, form.left_dimensions - 1);
  if (inner != in.size(right, batched) || (batched && batch != in.size(right, 0))) return {};
  const Count packed = in.tensor(left)->dtype == "c10::Float4_e2m1fn_x2" ? 2 : 1;
  const Count result = (form.sums_batches ? 1 : batch) * rows * columns *
                       result_element.value_or(in.result_element_bytes(form.out_dtype, left));
  return multiply_adds(batch * rows * columns * inner * packed,
                       in.bytes_read(left) + in.bytes_read(right) + in.bytes_read(form.addend) + result);
}

template <size_t Left, size_t Right>
FlopCost plain_product(const Operands& in) {
  return product(in, {.left_dimensions = Left, .right_dimensions = Right, .out_dtype = 2});
}

// (addend, left, right, [out_dtype,] beta, alpha). With a beta of 0, the addend is not read.
template <size_t Left, size_t Right, bool SumsBatches = false>
FlopCost added_product(const Operands& in) {
  const bool typed = in.is_scalar(5);
  return product(in, {.left = 1,
                      .left_dimensions = Left,
                      .right_dimensions = Right,
                      .addend = in.number(typed ? 4 : 3) == 0 ? kAbsent : 0,
                      .out_dtype = typed ? 3 : kAbsent,
                      .sums_batches = SumsBatches});
}

FlopCost activated_product(const Operands& in) { return product(in, {.left = 1, .addend = 0}); }
FlopCost integer_product(const Operands& in) { return product(in, {}, 4); }

// The scale arguments moved ahead of the bias in PyTorch 2.5.
FlopCost scaled_product(const Operands& in) {
  const bool scales_first = in.tensor(3) != nullptr;
  return product(in, {.addend = scales_first ? 4U : 2U, .out_dtype = scales_first ? 6U : 3U});
}
FlopCost scaled_product_v2(const Operands& in) { return product(in, {.addend = 8, .out_dtype = 9}); }
FlopCost scaled_added_product(const Operands& in) {
  return product(in, {.left = 1, .addend = 0}, in.element_bytes(0));
}

// The input is argument 0, and the weight is outputs × inputs. A bias or scales follow it.
template <size_t Weight>
FlopCost linear(const Operands& in) {
  const Count inner = in.size(Weight, 1);
  if (in.dimensions(Weight) != 2 || inner != in.size(0, in.dimensions(0) - 1)) return {};
  const Count count = in.elements(0) * in.size(Weight, 0);
  return multiply_adds(count, in.bytes_read(0) + in.bytes(Weight) + in.bytes_read(Weight + 1) +
                                  count / inner * in.element_bytes(0));
}
// The overloads share a name. Those that fuse a binary operator take a second tensor before the weight.
FlopCost fused_linear(const Operands& in) { return in.count() == 5 ? linear<2>(in) : linear<1>(in); }

// Each operand is one matrix that offsets divide into groups, or has one matrix for each group. The offsets
// are on the device, so rows that belong to no group and the weights of empty groups are counted too.
FlopCost grouped_product(const Operands& in) {
  const size_t left = in.dimensions(0);
  const size_t right = in.dimensions(1);
  if (left < 2 || left > 3 || right < 2 || right > 3 || in.size(0, left - 1) != in.size(1, right - 2))
    return {};
  const Count results =
      (left == 3 && right == 3 ? in.size(0, 0) : 1) * in.size(0, left - 2) * in.size(1, right - 1);
  const Count packed = in.tensor(0)->dtype == "c10::Float4_e2m1fn_x2" ? 2 : 1;
  FlopCost cost = multiply_adds(results * in.size(0, left - 1) * packed,
                                in.bytes_read(0) + in.bytes_read(1) + results * in.element_bytes(0));
  cost.may_skip_bytes = true;
  return cost;
}

// Recurrent layers

// Each weight matrix is applied once to each token. The backward pass has two such products for each.
FlopCost recurrent(const Operands& in, Count weights, int passes) {
  const Count tokens = in.elements(0) / in.size(0, in.dimensions(0) - 1);
  return multiply_adds(passes * tokens * weights, in.bytes_read(0) + passes * weights * in.element_bytes(0));
}

// (input, [weights and biases of all layers], …)
template <int Passes>
FlopCost stacked_recurrent(const Operands& in) {
  if (in.tensors(1).empty()) return {};
  Count weights;
  for (const TensorShape& tensor : in.tensors(1))
    weights += tensor.sizes.size() == 2 ? Count(tensor.sizes[0]) * tensor.sizes[1] : 0;
  return recurrent(in, weights, Passes);
}

// (input, the input's weight, the hidden state's weight, …)
template <int Passes>
FlopCost recurrent_layer(const Operands& in) {
  return recurrent(in, in.elements(1) + in.elements(2), Passes);
}

// Convolutions

struct ConvolutionArguments {
  size_t input = 0;
  size_t weight = 1;
  size_t bias = kAbsent;
  size_t stride = kAbsent;
  size_t padding = kAbsent;
  size_t dilation = kAbsent;
  size_t output_padding = kAbsent;  // set only for a transposed convolution
  size_t groups = kAbsent;
};

bool is_convolvable(const Operands& in, size_t tensor, size_t weight) {
  return in.dimensions(weight) >= 3 && in.dimensions(weight) <= 5 &&
         in.dimensions(tensor) == in.dimensions(weight);
}

// Every weight is used once per output position, or once per input position in a transposed convolution.
FlopCost convolution(const Operands& in, const ConvolutionArguments& at) {
  if (!is_convolvable(in, at.input, at.weight)) return {};
  const bool transposed = at.output_padding != kAbsent;
  Count positions = 1;
  for (size_t i = 0; i + 2 < in.dimensions(at.input); ++i) {
    const Count length = in.size(at.input, i + 2);
    const Count reach = in.number(at.dilation, i) * (in.size(at.weight, i + 2) - 1) + 1;
    const Count stride = in.number(at.stride, i);
    const Count padding = 2 * in.number(at.padding, i);
    positions *= transposed ? (length - 1) * stride + reach + in.number(at.output_padding, i) - padding
                            : (length + padding - reach) / stride + 1;
  }
  // Derive the output channels from the weight count: oneDNN swaps a transposed weight's first two sizes.
  const Count weights = in.elements(at.weight);
  const Count per_channel = in.size(at.input, 1) * in.elements(at.weight, 2) / in.number(at.groups);
  const Count channels = weights / per_channel;
  if (channels * per_channel != weights || (!transposed && channels != in.size(at.weight, 0))) return {};
  const Count batch = in.size(at.input, 0);
  return multiply_adds(batch * (transposed ? in.elements(at.input, 2) : positions) * weights,
                       in.bytes_read(at.input) + in.bytes(at.weight) + in.bytes_read(at.bias) +
                           batch * channels * positions * in.element_bytes(at.input));
}

// (input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)
FlopCost any_convolution(const Operands& in) {
  if (!in.number(6).known()) return {};
  ConvolutionArguments at{.bias = 2, .stride = 3, .padding = 4, .dilation = 5, .groups = 8};
  if (in.number(6) == 1) at.output_padding = 7;
  return convolution(in, at);
}

// (…, weight, …, bias, stride, padding, dilation, groups)
template <size_t Bias>
FlopCost stride_first_convolution(const Operands& in) {
  return convolution(
      in, {.bias = Bias, .stride = Bias + 1, .padding = Bias + 2, .dilation = Bias + 3, .groups = Bias + 4});
}

// (…, weight, bias, padding, stride, dilation, groups)
template <size_t Input, size_t Weight>
FlopCost padding_first_convolution(const Operands& in) {
  return convolution(in, {.input = Input,
                          .weight = Weight,
                          .bias = Weight + 1,
                          .stride = Weight + 3,
                          .padding = Weight + 2,
                          .dilation = Weight + 4,
                          .groups = Weight + 5});
}

FlopCost cudnn_convolution(const Operands& in) {
  return convolution(in, {.stride = 3, .padding = 2, .dilation = 4, .groups = 5});
}
FlopCost fused_convolution(const Operands& in) {
  return in.count() > 10 ? padding_first_convolution<0, 2>(in) : padding_first_convolution<0, 1>(in);
}
FlopCost fused_transposed_convolution(const Operands& in) {
  return convolution(in,
                     {.bias = 2, .stride = 5, .padding = 3, .dilation = 6, .output_padding = 4, .groups = 7});
}

// (grad_output, input, weight, …, transposed, output_padding, groups, output_mask). The gradients of the
// input and of the weight each cost what the forward pass did.
template <size_t Transposed>
FlopCost convolution_backward(const Operands& in) {
  if (!is_convolvable(in, 0, 2) || !is_convolvable(in, 1, 2) || in.size(0, 0) != in.size(1, 0)) return {};
  if (!in.number(Transposed).known()) return {};
  const bool transposed = in.number(Transposed) == 1;
  if (in.size(transposed ? 1 : 0, 1) != in.size(2, 0)) return {};
  const Count of_input = in.number(Transposed + 3, 0);
  const Count of_weight = in.number(Transposed + 3, 1);
  const Count of_bias = in.number(Transposed + 3, 2);
  const Count forward = in.size(0, 0) * in.elements(transposed ? 1 : 0, 2) * in.elements(2);
  const Count bytes = in.bytes_read(0) + of_input * (in.bytes(2) + in.bytes(1)) +
                      of_weight * (in.bytes_read(1) + in.bytes(2)) +
                      of_bias * in.size(0, 1) * in.element_bytes(0);
  return multiply_adds((of_input + of_weight) * forward, bytes);
}

// Attention

// The dimension of the query, key and value that holds the heads. The other of 1 and 2 is the sequence.
enum class Heads : uint8_t { kFirst = 1, kSecond = 2 };

struct AttentionArguments {
  size_t query = 0;  // followed by key and value; 1 in the backward pass, where grad_output is first
  Heads heads = Heads::kFirst;
  size_t mask = kAbsent;
  // Positions of the tensors of sequence lengths, and of the sizes of a sliding window.
  std::array<size_t, 2> lengths = {kAbsent, kAbsent};
  std::array<size_t, 2> window = {kAbsent, kAbsent};
  size_t causal = kAbsent;  // a flag, or a kind of mask that is 0 for none
  bool backward = query == 1;
};

// The forward pass has two matrix products: the scores, and scores times values. The backward pass has five:
// the scores again, and the gradients of the scores, values, queries and keys.
FlopCost attention(const Operands& in, const AttentionArguments& at) {
  for (size_t i = 0; i < 2; ++i) {
    if (in.dimensions(at.lengths[i]) > 0 || in.number(at.window[i]).if_positive())
      return {FlopStatus::kNoFormula};
  }
  const size_t query = at.query;
  const size_t key = query + 1;
  const size_t value = query + 2;
  const auto heads = static_cast<size_t>(at.heads);
  const size_t sequence = 3 - heads;
  if (in.dimensions(query) != 4 || in.dimensions(key) != 4 || in.dimensions(value) != 4) return {};
  if (in.size(query, 3) != in.size(key, 3) || in.size(key, sequence) != in.size(value, sequence)) return {};
  const Count queries = in.size(query, 0) * in.size(query, heads) * in.size(query, sequence);
  const Count scores = queries * in.size(key, sequence);
  const Count output = queries * in.size(value, 3) * in.element_bytes(query);
  const Count read =
      in.bytes_read(query) + in.bytes_read(key) + in.bytes_read(value) + in.bytes_read(at.mask);
  const Count gradients =
      (query == 1 ? in.bytes_read(0) : output) + in.bytes(query) + in.bytes(key) + in.bytes(value);
  FlopCost cost =
      at.backward
          ? multiply_adds(scores * (3 * in.size(query, 3) + 2 * in.size(value, 3)), read + output + gradients)
          : multiply_adds(scores * (in.size(query, 3) + in.size(value, 3)), read + output);
  if (in.number(at.causal).if_positive())
    cost.performed = in.size(query, sequence) == in.size(key, sequence) ? 0.5 : 0;
  return cost;
}

template <size_t Query, size_t Causal, size_t Mask = kAbsent>
FlopCost scaled_attention(const Operands& in) {
  return attention(in, {.query = Query, .mask = Mask, .causal = Causal});
}

// The operators of the flash-attn package.
template <size_t Query, size_t Causal>
FlopCost packaged_flash(const Operands& in) {
  return attention(
      in, {.query = Query, .heads = Heads::kSecond, .window = {Causal + 1, Causal + 2}, .causal = Causal});
}

// Both of FlexAttention's generated kernels take the query first. Its block mask is on the device, so the
// count is that of dense attention.
template <bool Backward>
FlopCost flex_attention(const Operands& in) {
  FlopCost cost = attention(in, {.backward = Backward});
  cost.performed = 0;
  return cost;
}

FlopCost flash_forward(const Operands& in) {
  // The `quantized` overload has its window and lengths three places later. In the plain overload, no
  // argument in those places has the same type, so both sets of places can be tested.
  const auto is_window = [&](size_t at) { return in.is_scalar(at) && in.number(at).if_positive(); };
  if (is_window(14) || is_window(15) || in.dimensions(16) > 0) return {FlopStatus::kNoFormula};
  return attention(in, {.heads = Heads::kSecond, .lengths = {3, 13}, .window = {11, 12}, .causal = 8});
}
FlopCost flash_backward(const Operands& in) {
  return attention(
      in, {.query = 1, .heads = Heads::kSecond, .lengths = {6, 7}, .window = {15, 16}, .causal = 11});
}
FlopCost efficient_forward(const Operands& in) {
  return attention(
      in, {.heads = Heads::kSecond, .mask = 3, .lengths = {4, 12}, .window = {13, kAbsent}, .causal = 9});
}
FlopCost efficient_backward(const Operands& in) {
  return attention(in, {.query = 1,
                        .heads = Heads::kSecond,
                        .mask = 4,
                        .lengths = {6, 7},
                        .window = {18, kAbsent},
                        .causal = 14});
}
FlopCost cudnn_forward(const Operands& in) {
  return attention(in, {.mask = 3, .lengths = {4, 13}, .causal = 10});
}
FlopCost cudnn_backward(const Operands& in) {
  return attention(in, {.query = 1, .mask = 8, .lengths = {9, 10}, .causal = 14});
}

constexpr bool kProduct = true;
constexpr auto kFormulas = std::to_array<FlopFormula>({
    {"aten::mm", plain_product<2, 2>, kProduct},
    {"aten::bmm", plain_product<3, 3>, kProduct},
    {"aten::mv", plain_product<2, 1>, kProduct},
    {"aten::dot", plain_product<1, 1>, kProduct},
    {"aten::vdot", plain_product<1, 1>, kProduct},
    {"aten::addmm", added_product<2, 2>, kProduct},
    {"aten::addmm_", added_product<2, 2>, kProduct},
    {"aten::baddbmm", added_product<3, 3>, kProduct},
    {"aten::baddbmm_", added_product<3, 3>, kProduct},
    {"aten::addbmm", added_product<3, 3, true>, kProduct},
    {"aten::addbmm_", added_product<3, 3, true>, kProduct},
    {"aten::addmv", added_product<2, 1>, kProduct},
    {"aten::addmv_", added_product<2, 1>, kProduct},
    {"aten::_addmm_activation", activated_product, kProduct},
    {"aten::_int_mm", integer_product, kProduct},
    {"aten::_scaled_mm", scaled_product, kProduct},
    {"aten::_scaled_mm_v2", scaled_product_v2, kProduct},
    {"aten::_scaled_addmm", scaled_added_product, kProduct},
    {"aten::_scaled_addmm_", scaled_added_product, kProduct},
    {"aten::_weight_int8pack_mm", linear<1>, kProduct},
    // oneDNN's tensors have no strides, but are dense.
    {"aten::mkldnn_linear", linear<1>},
    {"mkldnn::_linear_pointwise", fused_linear},
    {"mkl::_mkl_linear", linear<2>},

    {"aten::convolution", any_convolution},
    {"aten::_convolution", any_convolution},
    {"aten::convolution_overrideable", any_convolution},
    {"aten::convolution_backward", convolution_backward<7>},
    {"aten::convolution_backward_overrideable", convolution_backward<6>},
    {"aten::cudnn_convolution", cudnn_convolution},
    {"aten::cudnn_convolution_relu", stride_first_convolution<2>},
    {"aten::cudnn_convolution_add_relu", stride_first_convolution<4>},
    {"aten::miopen_convolution", padding_first_convolution<0, 1>},
    {"aten::miopen_convolution_relu", stride_first_convolution<2>},
    {"aten::miopen_convolution_add_relu", stride_first_convolution<4>},
    {"aten::mkldnn_convolution", padding_first_convolution<0, 1>},
    {"mkldnn::_convolution_pointwise", fused_convolution},
    {"mkldnn::_convolution_pointwise_", padding_first_convolution<1, 2>},
    {"mkldnn::_convolution_transpose_pointwise", fused_transposed_convolution},

    {"aten::_scaled_dot_product_flash_attention_for_cpu", scaled_attention<0, 4, 5>},
    {"aten::_scaled_dot_product_flash_attention_for_cpu_backward", scaled_attention<1, 7, 8>},
    {"aten::_scaled_dot_product_flash_attention", scaled_attention<0, 4>},
    {"aten::_scaled_dot_product_flash_attention_backward", scaled_attention<1, 11>},
    {"aten::_scaled_dot_product_efficient_attention", scaled_attention<0, 6, 3>},
    {"aten::_scaled_dot_product_efficient_attention_backward", scaled_attention<1, 11, 4>},
    {"aten::_scaled_dot_product_cudnn_attention", scaled_attention<0, 6, 3>},
    {"aten::_scaled_dot_product_cudnn_attention_backward", scaled_attention<1, 14, 8>},
    {"aten::_scaled_dot_product_fused_attention_overrideable", scaled_attention<0, 5, 3>},
    {"aten::_scaled_dot_product_fused_attention_overrideable_backward", scaled_attention<1, 13, 4>},
    {"aten::_flash_attention_forward", flash_forward},
    {"aten::_flash_attention_backward", flash_backward},
    {"aten::_efficient_attention_forward", efficient_forward},
    {"aten::_efficient_attention_backward", efficient_backward},
    {"aten::_cudnn_attention_forward", cudnn_forward},
    {"aten::_cudnn_attention_backward", cudnn_backward},
    {"aten::_grouped_mm", grouped_product},
    {"aten::_scaled_grouped_mm", grouped_product},
    {"aten::_scaled_grouped_mm_v2", grouped_product},
    {"aten::mkldnn_rnn_layer", recurrent_layer<1>},
    {"aten::mkldnn_rnn_layer_backward", recurrent_layer<2>},
    {"aten::_cudnn_rnn", stacked_recurrent<1>},
    {"aten::_cudnn_rnn_backward", stacked_recurrent<2>},
    {"aten::miopen_rnn", stacked_recurrent<1>},
    {"aten::miopen_rnn_backward", stacked_recurrent<2>},
    {"flash_attn::_flash_attn_forward", packaged_flash<0, 5>},
    {"flash_attn::_flash_attn_backward", packaged_flash<1, 11>},

    // The operators below are listed so that a total can report them as left out. If one calls operators from
    // above, as the fused paths of MultiheadAttention and the Transformer layer do, those calls are counted.
    {"aten::_sparse_addmm", sparse},
    {"aten::_sparse_sparse_matmul", sparse},
    {"aten::_sparse_mm_reduce_impl", sparse},
    {"aten::sparse_sampled_addmm", sparse},
    {"aten::sspaddmm", sparse},
    {"aten::hspmm", sparse},
    {"aten::_cslt_sparse_mm", sparse},
    {"aten::_sparse_semi_structured_linear", sparse},
    {"aten::_sparse_semi_structured_mm", sparse},
    {"aten::_sparse_semi_structured_addmm", sparse},
    {"aten::_native_multi_head_attention", no_formula},
    {"aten::_transformer_encoder_layer_fwd", no_formula},
    {"aten::_scaled_dot_product_attention_math_for_mps", no_formula},
    {"aten::_flash_attention_forward_no_dropout_inplace", no_formula},
    {"aten::_cudnn_attention_forward_no_dropout_inplace", no_formula},
    {"aten::_foreach_mm", no_formula},
    {"aten::_weight_int4pack_mm", no_formula},
    {"aten::_weight_int4pack_mm_for_cpu", no_formula},
    {"aten::_weight_int4pack_mm_with_scales_and_zeros", no_formula},
    {"aten::_dyn_quant_matmul_4bit", no_formula},
    {"aten::_wrapped_quantized_linear_prepacked", no_formula},
    {"aten::fbgemm_linear_int8_weight", no_formula},
    {"aten::fbgemm_linear_int8_weight_fp32_activation", no_formula},
    {"aten::fbgemm_linear_fp16_weight", no_formula},
    {"aten::fbgemm_linear_fp16_weight_fp32_activation", no_formula},
    {"aten::_mixed_dtypes_linear", no_formula},
    {"aten::mkldnn_linear_backward", no_formula},
    {"aten::cudnn_convolution_backward", no_formula},
    {"aten::cudnn_convolution_transpose", no_formula},
    {"aten::cudnn_convolution_transpose_backward", no_formula},
    {"aten::mkldnn_convolution_backward", no_formula},
    {"aten::quantized_lstm", no_formula},
    {"aten::quantized_gru", no_formula},
    {"aten::quantized_lstm_cell", no_formula},
    {"aten::quantized_gru_cell", no_formula},
    {"aten::quantized_rnn_relu_cell", no_formula},
    {"aten::quantized_rnn_tanh_cell", no_formula},
    {"quantized::quantized_lstm_cell_dynamic", no_formula},
    {"quantized::quantized_gru_cell_dynamic", no_formula},
    {"quantized::quantized_rnn_relu_cell_dynamic", no_formula},
    {"quantized::quantized_rnn_tanh_cell_dynamic", no_formula},
    {"quantized::matmul", no_formula},
    {"quantized::int4mm_packed_weight_cpu", no_formula},
    {"quantized::linear", no_formula},
    {"quantized::linear_relu", no_formula},
    {"quantized::linear_dynamic", no_formula},
    {"quantized::linear_dynamic_fp16", no_formula},
    {"quantized::linear_relu_dynamic", no_formula},
    {"quantized::linear_relu_dynamic_fp16", no_formula},
    {"quantized::linear_leaky_relu", no_formula},
    {"quantized::linear_tanh", no_formula},
    {"quantized::conv1d", no_formula},
    {"quantized::conv2d", no_formula},
    {"quantized::conv2d_relu", no_formula},
    {"quantized::conv3d", no_formula},
    {"quantized::conv1d_relu", no_formula},
    {"quantized::conv3d_relu", no_formula},
    {"quantized::conv2d_add", no_formula},
    {"quantized::conv2d_add_relu", no_formula},
    {"quantized::conv1d_dynamic", no_formula},
    {"quantized::conv2d_dynamic", no_formula},
    {"quantized::conv3d_dynamic", no_formula},
    {"quantized::conv_transpose1d", no_formula},
    {"quantized::conv_transpose2d", no_formula},
    {"quantized::conv_transpose3d", no_formula},
    {"quantized::conv_transpose1d_dynamic", no_formula},
    {"quantized::conv_transpose2d_dynamic", no_formula},
    {"quantized::conv_transpose3d_dynamic", no_formula},
    {"onednn::qlinear_pointwise", no_formula},
    {"onednn::linear_dynamic_fp16", no_formula},
    {"onednn::linear_relu_dynamic_fp16", no_formula},
    {"onednn::qconv_pointwise", no_formula},
    {"onednn::qconv1d_pointwise", no_formula},
    {"onednn::qconv2d_pointwise", no_formula},
    {"onednn::qconv3d_pointwise", no_formula},
    {"symm_mem::_async_input_mm", no_formula},
    {"flash_attn::_flash_attn_varlen_forward", no_formula},
    {"flash_attn::_flash_attn_varlen_backward", no_formula},
    {"vllm::unified_attention", no_formula},
    {"vllm::unified_attention_with_output", no_formula},
    {"vllm::moe_forward", no_formula},
});

}  // namespace

const FlopFormula* find_formula(std::string_view name) {
  static constexpr FlopFormula kFlexForward{"", flex_attention<false>};
  static constexpr FlopFormula kFlexBackward{"", flex_attention<true>};
  if (name.starts_with("triton_tem_") && contains_any(name, std::array{"flex_attention"}))
    return contains_any(name, std::array{"flex_attention_backward"}) ? &kFlexBackward : &kFlexForward;
  const auto* found = std::ranges::find(kFormulas, name, &FlopFormula::name);
  return found == kFormulas.end() ? nullptr : found;
}

FlopCost cost_of(const FlopFormula& formula, const Inputs& inputs, bool strides_recorded) {
  const Operands in(inputs);
  // Check only the operands, because an `out=` tensor may not have a shape yet.
  for (size_t i = 0; i < 3; ++i) {
    const TensorShape* tensor = in.tensor(i);
    if (tensor == nullptr) continue;
    if (tensor->device.is_meta()) return {FlopStatus::kNoWork};
    const bool unstrided = !tensor->sizes.empty() && tensor->strides.empty();
    if (formula.is_product && unstrided && (strides_recorded || tensor->device.is_known()))
      return {FlopStatus::kSparse};
  }
  return formula.cost(in);
}

}  // namespace torchprof
