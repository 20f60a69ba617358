// Finds the Python of a program. Links are not followed, since that would leave a virtual environment.
#pragma once

#include <string>

namespace torchprof {

// The program itself, or the Python in its first line, or the one beside it, or the one on the PATH.
std::string interpreter_of(const std::string& program);

}  // namespace torchprof
