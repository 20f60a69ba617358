// Finds a Python function by its dotted name, among the modules that the program has already imported. It
// imports nothing and runs no Python code. Every function here needs the GIL.
#pragma once

#include "shim/python/api.h"

namespace torchprof {

// Returns null if the name does not exist yet. The main script matches both `__main__` and its file's name.
Reference find_python_object(std::string_view dotted_name);
// Returns the reason why calls of this object cannot be recorded as ranges, or empty if they can.
std::string_view why_not_a_marker(const Reference& object);
// Returns the code object under any decorators, because a decorator's own code is shared by other functions.
Reference innermost_code(Reference function);

}  // namespace torchprof
