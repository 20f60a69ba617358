// Picks the calls that FLOPs are charged to. Operators call each other, and PyTorch reports one call twice
// under autocast, vmap or a tensor subclass. To count each FLOP once, no picked call is inside another.
#pragma once

#include <unordered_map>

#include "report/analyse/flops/byte_formulas.h"
#include "report/analyse/flops/flop_formulas.h"
#include "report/model/profile.h"

namespace torchprof {

struct CostedCall {
  uint32_t span = 0;  // the span's index in the track
  uint32_t last = 0;  // the index of the last span nested in it, or `span` if there is none
  FlopCost cost;
};

class CallCosts {
 public:
  explicit CallCosts(const Profile& profile);

  // Returns the picked calls in the order of the track's spans.
  std::vector<CostedCall> pick(const Track& track);

  [[nodiscard]] const std::optional<ByteFormula>& byte_formula(const Span& span) const {
    return byte_formulas_[span.name];
  }
  // The bytes of a call that has a ByteFormula, and otherwise 0.
  CheckedCount bytes(const Span& span);

 private:
  FlopCost cost(const Span& span);

  const Profile& profile_;
  PerName<const FlopFormula*> formulas_;
  PerName<std::optional<ByteFormula>> byte_formulas_;
  bool strides_recorded_ = false;
  std::unordered_map<uint64_t, FlopCost> cache_;
  std::unordered_map<uint64_t, CheckedCount> byte_cache_;
};

// Returns the index of the picked call that is, or encloses, the span.
std::optional<size_t> call_around(const std::vector<CostedCall>& calls, uint32_t span);

inline uint64_t name_and_inputs(const Span& span) {
  return static_cast<uint64_t>(span.name) << 32 | static_cast<uint32_t>(span.inputs);
}

}  // namespace torchprof
