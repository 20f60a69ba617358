// Dynamo's graph of a compiled function, which says in which line and module each of its nodes was called.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace torchprof {

// A module's path from a variable of the compiled function, as in {"self", "blocks", "0"}.
struct RelativeModule {
  std::vector<std::string> path;
  std::map<size_t, std::string> types;  // of the modules that were called, by the length of their path
  bool is_global = false;               // the variable is not one of the function's own

  auto operator<=>(const RelativeModule&) const = default;
};

struct GraphNode {
  std::string trace;  // see compiled_code_records.h
  RelativeModule module;
};

struct DynamoGraph {
  explicit DynamoGraph(std::string_view document);

  std::map<std::string, GraphNode, std::less<>> nodes;  // by name
  // The layers of a model share their source, so one trace can have several modules. They are in call order.
  std::map<std::string, std::vector<RelativeModule>, std::less<>> modules_by_trace;
};

// Returns a path that stands for all of `modules`, with "*" where they differ, as in "blocks.*.mlp".
RelativeModule any_of(const std::vector<RelativeModule>& modules);

}  // namespace torchprof
