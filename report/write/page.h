// report.html: the files of report/page/, with the summary, the timelines and perhaps the trace inside.
#pragma once

#include <filesystem>

#include "report/analyse/summary.h"

namespace torchprof {

// Thins out the summary's steps and idle processes, to what the page shows.
void write_page(const std::filesystem::path& folder, Summary& summary);

std::string html_text(std::string_view text);
// JSON that can stand inside a script element.
std::string script_data(std::string_view json);

}  // namespace torchprof
