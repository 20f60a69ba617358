// Turns the inputs that a recording holds into the model's.
#pragma once

#include <span>

#include "report/model/inputs.h"

namespace torchprof {

// Empty if the words are damaged.
Inputs decode_inputs(std::span<const int64_t> words);

}  // namespace torchprof
