// The least memory traffic of an operator that does next to no arithmetic for each element: it reads each
// input once, and writes its result once. A result whose size the inputs do not give is left out.
#pragma once

#include <string_view>

#include "report/analyse/flops/checked_count.h"
#include "report/model/inputs.h"

namespace torchprof {

enum class PassKind : uint8_t {
  kPointwise,
  kComparison,  // the result has one byte an element
  kCopy,
  kFill,
  kConcatenation,
  kDropout,
  kReduction,
  kSoftmax,
  kLogSoftmax,
  kNorm,
  kBatchNorm,
  kGenerated,  // by torch.compile; all of its arguments count, although it may touch only part of one
};

struct ByteFormula {
  PassKind kind{};
  uint8_t operands = 1;  // how many of the first arguments may be tensors that are read
};

// Returns nothing for an operator without a formula, including one that only wraps others, like
// aten::softmax.
std::optional<ByteFormula> find_byte_formula(std::string_view name);
CheckedCount bytes_moved(const ByteFormula& formula, const Inputs& inputs);

}  // namespace torchprof
