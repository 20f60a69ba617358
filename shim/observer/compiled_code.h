// Records what torch.compile made, so that the report can give compiled work its lines and modules: Dynamo's
// graphs, and the files that Inductor generates or loads from its cache. This only reads the compiler's
// objects, so it changes no cache key. It also records each call of a generated CPU kernel as an operator.
// Both functions need the GIL.
#pragma once

namespace torchprof {

bool hook_graphs();             // returns false while Dynamo is being imported
void record_generated_files();  // those that have appeared in sys.modules since the last call

}  // namespace torchprof
