// Chooses the windows to report. A recording can hold more than the schedule asked for (while the steps were
// not yet known) or less (after eviction). An empty report always has a notice that says why.
#pragma once

#include "report/read/recording/process_record.h"

namespace torchprof {

IntervalSet choose_windows(const ProcessRecord& record, const Profile& profile,
                           std::vector<std::string>& notices);
// For every process except the main process, which must already be in `profile`.
IntervalSet choose_helper_windows(const ProcessRecord& record, Profile& profile);

}  // namespace torchprof
