// Decodes the operator inputs stored in a recording.
#pragma once

#include <span>

#include "report/model/inputs.h"

namespace torchprof {

// Returns no inputs if the encoding is damaged.
Inputs decode_inputs(std::span<const int64_t> words);

}  // namespace torchprof
