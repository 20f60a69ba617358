// Turns a recording's frames and modules into the model's.
#pragma once

#include "collector/recording_reader.h"
#include "report/profile.h"

namespace torchprof {

class StackIndices {
 public:
  // kNone for one that the recording lacks.
  StackIndex operator[](StackId) const { return {}; }
};

}  // namespace torchprof
