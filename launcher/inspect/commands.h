// The inspector's commands. Each checks its own options before it reads the input, and writes no output
// until its result is complete.
#pragma once

#include "launcher/inspect/output.h"
#include "launcher/inspect/query.h"

namespace torchprof::inspector {

void list(const InspectOptions& options, Query& query, Output& output);
void summary_table(const InspectOptions& options, Query& query, Output& output);  // list --table
void top(const InspectOptions& options, Query& query, Output& output);
void events(const InspectOptions& options, Query& query, Output& output);
void why(const InspectOptions& options, Query& query, Output& output);
void what_if(const InspectOptions& options, Query& query, Output& output);
void sql(const InspectOptions& options, Query& query, Output& output);
void export_run(const InspectOptions& options, Query& query, Output& output);

// Returns the index of an option's value in `allowed`. Throws UsageError for any other value.
size_t choose(std::string_view flag, const std::string& given,
              std::initializer_list<std::string_view> allowed);

}  // namespace torchprof::inspector
