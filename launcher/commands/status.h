// torchprof status: the answer to "where is it stuck?"
#pragma once

#include <string>

namespace torchprof {

void status(const std::string& path);

}  // namespace torchprof
