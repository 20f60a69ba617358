// report.html: the files of report/page/, with the summary, the timelines and perhaps the trace inside.
#pragma once

#include <filesystem>

#include "report/results/summary.h"

namespace torchprof {

// Thins out the summary's steps and idle processes, to what the page shows.
void write_page(const std::filesystem::path& folder, Summary& summary);

}  // namespace torchprof
