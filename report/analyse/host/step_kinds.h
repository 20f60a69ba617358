// Groups steps by what they run, so that validation is never compared with training, nor prefill with decode.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

struct StepGroups {
  std::vector<uint32_t> of_step;   // one for each of the profile's steps
  std::vector<std::string> names;  // all different. The first has most time, of those that were recorded
};

StepGroups group_steps(const Profile& profile);

}  // namespace torchprof
