// Hooks the calls of a Python function without changing anything that Python code can see: its type, code,
// defaults, attributes and frames. The hook replaces the function object's vectorcall pointer, so it also
// covers references that were taken earlier. Every function here needs the GIL.
#pragma once

#include "shim/python/api.h"

namespace torchprof {

// Redirects calls of `function`, which must be written in Python, to `hook`. Returns the original to call.
Vectorcall* hook_calls(const Reference& function, Vectorcall* hook);

// Python 3.11 ignores the vectorcall pointer in a plain call from Python code, unless the interpreter has a
// custom frame evaluator (PEP 523). So on 3.11 this installs one, which only calls the default evaluator.
// Returns false while another evaluator, such as Dynamo's, is installed; try again later.
bool make_all_calls_use_hooks();

}  // namespace torchprof
