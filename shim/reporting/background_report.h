// The report that is made while the job goes on, at low priority and in silence. One at a time.
#pragma once

namespace torchprof {

// False if the last one is still being made, or was begun only just now, or the GPU's data has yet to arrive.
bool start_background_report();
// The final report is about to replace it.
void cancel_background_report();

}  // namespace torchprof
