// Attaches the library to LibTorch. Python loads torch long after our constructor, and interposing dlopen
// would change how libraries are searched for. So we interpose the functions that PyTorch calls to get its
// callbacks before every operator and range, and attach during the first such call.
#pragma once

namespace torchprof {

// Returns whether this process is being profiled. Call only once torch is loaded.
bool attach();

}  // namespace torchprof
