// Hooks the Python functions that torchprof needs as their modules are imported, and notices the modules that
// Inductor generates.
#pragma once

namespace torchprof {

// Cheap, unless sys.modules has changed size; then it takes the GIL.
void look_for_imports();

}  // namespace torchprof
