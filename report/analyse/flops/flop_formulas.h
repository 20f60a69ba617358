// What one call of a matrix product, a convolution or attention costs, from its inputs. A multiply-add is two
// FLOPs, as in torch.utils.flop_counter. A formula never guesses: inputs that do not fit it give no count.
#pragma once

#include <string_view>

#include "report/analyse/flops/checked_count.h"
#include "report/model/inputs.h"

namespace torchprof {

enum class FlopStatus : uint8_t {
  kCounted,
  kNoWork,  // its tensors are empty, or on the meta device
  // The rest did arithmetic that totals leave out.
  kUnknownInputs,
  kSparse,
  kNoFormula,
  kUnfinished,
  kGraphReplay,
};

struct FlopCost {
  FlopStatus verdict = FlopStatus::kUnknownInputs;
  CheckedCount flops;
  CheckedCount bytes;  // of the operands and the results, each once
};

class Operands;

struct FlopFormula {
  std::string_view name;
  FlopCost (*cost)(const Operands&);
  // Only a matrix product can be sparse, or be turned into another kind of product, as mm is by vmap.
  bool is_product = false;
};

// Null for an operator that is none of the three kinds, or only ever wraps one, as aten::linear does.
const FlopFormula* find_formula(std::string_view name);

// Where strides were recorded, a tensor without any is sparse.
FlopCost cost_of(const FlopFormula& formula, const Inputs& inputs, bool strides_recorded);

}  // namespace torchprof
