// Finds the Python that runs a program. Symbolic links are not resolved, because a virtual environment's
// Python is a link to one that lacks the environment's packages.
#pragma once

#include <string>

namespace torchprof {

// Tries the program itself, its #! line and python3 in its folder, and falls back to python3 on PATH.
std::string interpreter_of(const std::string& program);

}  // namespace torchprof
