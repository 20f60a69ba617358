// torchprof status: shows what each rank and thread is doing, to find where a job is stuck.
#pragma once

#include <string>

namespace torchprof {

void status(const std::string& path);

}  // namespace torchprof
