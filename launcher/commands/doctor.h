// torchprof doctor: profiles a small program, and says what works and how to fix what does not.
#pragma once

#include <string>

namespace torchprof {

// If `python` is empty, a Python with PyTorch is searched for. Returns the exit status: 1 if a check failed.
int doctor(const std::string& python);

}  // namespace torchprof
