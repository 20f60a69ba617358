// Limits how many operator and range names a rank has, and so the size of every per-name table. Names with a
// counter or an id, such as "request 17", fold into one name, "request *". If too many names remain, those
// with the least time fold into an "(other ...)" name. No span is dropped, so totals do not change.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// Adds a notice that lists the folded names. Profile::exact_name() still returns a span's original name.
void fold_names(Profile& profile);

}  // namespace torchprof
