// Gives each task of a reusable Flyte container a report of its own. Such a worker outlives its tasks, and
// gets each task's output location as an argument of a Python function, not on its command line.
#pragma once

namespace torchprof {

// Needs the GIL. Does nothing in any other process, or when called again.
void watch_flyte_tasks();

}  // namespace torchprof
