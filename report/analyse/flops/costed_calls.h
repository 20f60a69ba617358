// Picks the calls that arithmetic is charged to. Operators call each other, and PyTorch shows one call twice
// under autocast, vmap or a tensor subclass, so of the spans that have formulas only some are picked. None
// that is picked lies inside another.
#pragma once

#include <unordered_map>

#include "report/analyse/flops/flop_formulas.h"
#include "report/model/profile.h"

namespace torchprof {

struct CostedCall {
  uint32_t span = 0;  // its position in the track
  uint32_t last = 0;  // of the last span inside it, or its own
  FlopCost cost;
};

class CallCosts {
 public:
  explicit CallCosts(const Profile& profile);

  // In the track's order.
  std::vector<CostedCall> pick(const Track& track);

 private:
  FlopCost cost(const Span& span);

  const Profile& profile_;
  PerName<const FlopFormula*> formulas_;
  bool strides_recorded_ = false;
  std::unordered_map<uint64_t, FlopCost> known_;
};

inline uint64_t name_and_inputs(const Span& span) {
  return static_cast<uint64_t>(span.name) << 32 | static_cast<uint32_t>(span.inputs);
}

}  // namespace torchprof
