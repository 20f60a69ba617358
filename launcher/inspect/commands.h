// The inspector's four commands. Each checks its own options before anything is read, and writes nothing
// until it has the whole answer.
#pragma once

#include "launcher/inspect/output.h"
#include "launcher/inspect/query.h"

namespace torchprof::inspector {

void list(const InspectOptions& options, Inquiry& inquiry, Output& output);
void summary_table(const InspectOptions& options, Inquiry& inquiry, Output& output);  // list --table
void top(const InspectOptions& options, Inquiry& inquiry, Output& output);
void events(const InspectOptions& options, Inquiry& inquiry, Output& output);
void why(const InspectOptions& options, Inquiry& inquiry, Output& output);

// The position of an option's value among those allowed. Any other is a usage error.
size_t choose(std::string_view flag, const std::string& given,
              std::initializer_list<std::string_view> allowed);

}  // namespace torchprof::inspector
