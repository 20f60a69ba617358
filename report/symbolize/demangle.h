#pragma once

#include <string>

namespace torchprof {

// The name as it is, unless it is a C++ symbol whose demangled form is within kMaxTextLength. A few hundred
// bytes can stand for terabytes.
std::string demangled(const std::string& name);

}  // namespace torchprof
