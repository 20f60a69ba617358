// Chooses the steps that give a kind's headline times: those with the least overhead from the profiler,
// unless they would misrepresent the run by more than that overhead does.
#pragma once

#include "report/analyse/host/steps.h"

namespace torchprof {

// The lengths of a kind's steps after the warm-up whose overhead is from `least` to `most`, sorted.
std::vector<Nanos> lengths_with(const std::vector<StepRow>& rows, uint32_t kind, Overhead least,
                                Overhead most);

// Returns the most overhead that a headline step may have.
Overhead choose_basis(const std::vector<StepRow>& rows, uint32_t kind);

// Fewer steps than this say too little to stand for the others, or to measure the profiler's cost.
constexpr size_t kMinBasisSteps = 5;

}  // namespace torchprof
