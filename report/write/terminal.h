// The few closing lines on standard error.
#pragma once

#include <filesystem>

#include "report/analyse/summary.h"

namespace torchprof {

std::string closing_lines(const Summary& summary, const std::filesystem::path& folder);

// "1.50 ms"
std::string readable_time(Nanos time);
// Printable, and clipped to about `width` characters.
std::string readable_name(std::string_view name, size_t width = 60);

}  // namespace torchprof
