// Chooses the windows to show. More may have been recorded than the schedule asked for, while the steps were
// still in doubt, and less may be left. A report is never empty without a notice that says why.
#pragma once

#include "report/read/recording/process_record.h"

namespace torchprof {

IntervalSet choose_windows(const ProcessRecord& record, const Profile& profile,
                           std::vector<std::string>& notices);
// For any process but the profile's main one, which must be there already.
IntervalSet choose_helpers_windows(const ProcessRecord& record, Profile& profile);

}  // namespace torchprof
