// report.html: the files of report/page/, with the summary and perhaps the trace inside.
#pragma once

#include <filesystem>

#include "report/analyse/summary.h"

namespace torchprof {

void write_page(const std::filesystem::path& folder, const Summary& summary, std::string_view summary_json);

}  // namespace torchprof
