// Records the number and the source of each IPython cell. A cell's frames have only the name of a file that
// was never written.
#pragma once

namespace torchprof {

// Finds the shell, if there is one. Needs the GIL.
void find_notebook();
// Records the cells that are new. Takes the GIL only if there are any.
void record_new_cells();

}  // namespace torchprof
