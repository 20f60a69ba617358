// Formats cells for CSV. A spreadsheet or a terminal takes the resulting text as text, whatever it holds.
#pragma once

#include <string>

#include "report/io/row_writer.h"

namespace torchprof {

// Formats a number, time or boolean, for CSV and JSON alike. The cell must not be text or unknown.
std::string format_scalar(const Cell& cell);
std::string for_csv(const Cell& cell);

}  // namespace torchprof
