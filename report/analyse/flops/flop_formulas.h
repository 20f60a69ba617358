// The FLOPs and bytes of one matrix product, convolution or attention call, from its inputs. A multiply-add
// is two FLOPs, as in torch.utils.flop_counter. A formula never guesses: unexpected inputs give no count.
#pragma once

#include <string_view>

#include "report/analyse/flops/checked_count.h"
#include "report/model/inputs.h"

namespace torchprof {

enum class FlopStatus : uint8_t {
  kCounted,
  kNoWork,  // the call's tensors are empty, or on the meta device
  // A call with one of the statuses below did arithmetic that the totals leave out.
  kUnknownInputs,
  kSparse,
  kNoFormula,
  kUnfinished,
  kGraphReplay,
};

struct FlopCost {
  FlopStatus status = FlopStatus::kUnknownInputs;
  CheckedCount flops;
  CheckedCount bytes;  // the size of the operands and results, each counted once
  // The share of `flops` that the kernels perform. Causal attention skips half. 0 if the share is unknown.
  double performed = 1;
  bool may_skip_bytes = false;  // the kernels need not touch all of `bytes`
};

class Operands;

struct FlopFormula {
  std::string_view name;
  FlopCost (*cost)(const Operands&);
  // Only a matrix product can be sparse, or be turned into another kind of product, as mm is by vmap.
  bool is_product = false;
};

// Returns null for an operator without a formula, including one that only wraps others, like aten::linear.
const FlopFormula* find_formula(std::string_view name);

// If `strides_recorded` is true, a matrix product's operand that has no strides is taken to be sparse.
FlopCost cost_of(const FlopFormula& formula, const Inputs& inputs, bool strides_recorded);

}  // namespace torchprof
