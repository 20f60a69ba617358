// Finds a Python function by its dotted name, among what the program has already imported. It imports nothing
// and runs no Python code. All of this needs the GIL.
#pragma once

#include "shim/python/api.h"

namespace torchprof {

// Null if it is not there yet. The main script answers to `__main__`, and to its file's name.
Reference find_python_object(std::string_view dotted_name);
// Empty if each call of this object can be a range.
std::string_view why_not_a_marker(const Reference& object);
// The code under any decorators, whose own code other functions share.
Reference innermost_code(Reference function);

}  // namespace torchprof
