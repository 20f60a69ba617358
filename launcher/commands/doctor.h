// torchprof doctor: profiles a small program for real, and says what works and how to mend what does not.
#pragma once

#include <string>

namespace torchprof {

// With no `python`, the first at hand that has PyTorch. Returns the exit status: 1 if any check failed.
int doctor(const std::string& python);

}  // namespace torchprof
