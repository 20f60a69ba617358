// Bounds the number of a rank's operator and range names, and with it every table that has a row for each.
// Names that carry a counter or an id, such as "request 17", become one name, "request *". If too many names
// remain, those with the least time share one more. No span is dropped, so totals stay whole.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// Adds a notice of what it folds. A span's own name stays available from Profile::exact_name().
void fold_names(Profile& profile);

}  // namespace torchprof
