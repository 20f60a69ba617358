// Groups steps by what they run, so that validation is never compared with training, nor prefill with decode.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

struct StepGroups {
  std::vector<uint32_t> of_step;   // for each of the profile's steps, an index into `names`
  std::vector<std::string> names;  // unique; the first is the recorded kind that takes the most time
};

StepGroups group_steps(const Profile& profile);

}  // namespace torchprof
