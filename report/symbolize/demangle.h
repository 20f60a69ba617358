// Demangles C++ symbols with a limit on the output, since a few hundred bytes can expand to terabytes.
#pragma once

#include <string>

namespace torchprof {

// Returns `name` unchanged if it is not a C++ symbol, or if its demangled form exceeds kMaxTextLength.
std::string demangled(const std::string& name);

}  // namespace torchprof
