// report.html: the files of report/page/, with the summary, the timelines and perhaps the trace inside.
#pragma once

#include <filesystem>

#include "report/results/summary.h"

namespace torchprof {

// The page gets every row of the summary, so call limit_for_page() first.
void write_page(const std::filesystem::path& folder, const Summary& summary);

}  // namespace torchprof
