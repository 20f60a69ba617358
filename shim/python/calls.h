// Watches the calls of a Python function while leaving alone everything that Python can see of it: its type,
// code, defaults, attributes and frames. The hook is the function object's vectorcall pointer, so references
// that were taken earlier are covered. All of this needs the GIL.
#pragma once

#include "shim/python/api.h"

namespace torchprof {

// Calls of `function`, which must be written in Python, go to `hook` from now on. Returns what `hook` must
// call.
Vectorcall* hook_calls(const Reference& function, Vectorcall* hook);

// Python 3.11 ignores the vectorcall pointer in a plain call from Python code, unless the interpreter has a
// custom frame evaluator (PEP 523). So on 3.11 this installs one, which only calls the default evaluator.
// Returns false while another evaluator, such as Dynamo's, is installed; try again later.
bool make_all_calls_use_hooks();

}  // namespace torchprof
