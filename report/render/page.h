// Writes report.html: the template from report/page/, with the summary, the timelines and, if it is small
// enough, the trace embedded in it.
#pragma once

#include <filesystem>

#include "report/results/summary.h"

namespace torchprof {

// Embeds every row that the summary holds, so call limit_for_page() first.
void write_page(const std::filesystem::path& folder, const Summary& summary);

}  // namespace torchprof
