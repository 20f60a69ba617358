// Makes reports while the job is still running: one at a time, at low priority, and with no output.
#pragma once

namespace torchprof {

// Returns false if the previous report is still running or started too recently, or GPU data is pending.
bool start_background_report();
void cancel_background_report();  // call before making the final report

}  // namespace torchprof
