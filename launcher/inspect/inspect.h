// The entry point of the inspector's commands: torchprof list, top, events, why, what-if, sql and export.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace torchprof::inspector {

enum class InspectCommand : uint8_t { kList, kTop, kEvents, kWhy, kWhatIf, kSql, kExport };

// The options as the user typed them. An option that was not given is empty.
struct InspectOptions {
  std::vector<std::string> paths;
  std::string steps;
  std::string window;
  std::string ranks;
  std::string limit;
  std::string format;
  std::string output;
  std::string target;  // the file or folder that `export` writes
  std::string table;
  std::string by;
  std::string sort;
  std::string kind;
  std::string name;  // for `why`, also an event id; for `sql`, the query
  std::vector<std::string> fixes;
  std::vector<std::string> scalings;
  bool short_names = false;
};

// Returns the exit status, which is 1 if nothing matched.
int inspect(InspectCommand command, InspectOptions options);

}  // namespace torchprof::inspector
