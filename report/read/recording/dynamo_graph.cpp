#include "report/read/recording/dynamo_graph.h"

#include "report/io/readable.h"
#include "report/prepare/module_nesting.h"

namespace torchprof {
namespace {

// Dynamo spells one path in several ways: L['self'].layers.0, getattr(L['self'].layers, '0') and
// L['self']._modules['layers'][0].
std::vector<std::string> words_of(std::string_view path) {
  std::vector<std::string> words;
  while (!path.empty() && words.size() < kMaxModuleDepth) {
    const std::string_view word = path.substr(0, path.find_first_of("[]().,' "));
    if (!word.empty() && word != "getattr" && word != "_modules") words.push_back(short_name(word));
    path.remove_prefix(std::min(word.size() + 1, path.size()));
  }
  return words;
}

}  // namespace

DynamoGraph::DynamoGraph(std::string_view document) {
  for (const std::string_view line : split(document, '\n')) {
    const std::vector<std::string_view> fields = split(line, '\t');
    if (fields.size() < 2) continue;
    GraphNode node{std::string(fields[1])};
    RelativeModule& module = node.module;
    for (size_t i = 2; i < fields.size(); i += 2) {
      std::vector<std::string> path = words_of(fields[i]);
      const bool is_global = !path.empty() && path.front() == "G";
      if (is_global || (!path.empty() && path.front() == "L")) path.erase(path.begin());
      // Behind a decorator, the function's `self` is args[0].
      if (path.size() > 1 && path.front() == "args") path.erase(path.begin() + 1);
      // A global module, like a function, belongs to the module that calls it.
      if (is_global && !module.is_global && !module.path.empty()) continue;
      // A module may call another that is not its descendant.
      const auto shared = static_cast<size_t>(std::ranges::mismatch(path, module.path).in1 - path.begin());
      module.types.erase(module.types.upper_bound(shared), module.types.end());
      if (i + 1 < fields.size()) module.types[path.size()] = short_name(fields[i + 1]);
      module.path = std::move(path);
      module.is_global = is_global;
    }
    std::vector<RelativeModule>& known = modules_by_trace[node.trace];
    if (std::ranges::count(known, module) == 0) known.push_back(module);
    nodes.emplace(fields[0], std::move(node));
  }
}

RelativeModule any_of(const std::vector<RelativeModule>& modules) {
  RelativeModule common = modules.front();
  for (const RelativeModule& other : modules) {
    if (other.path.size() != common.path.size())
      common.path.erase(std::ranges::mismatch(common.path, other.path).in1, common.path.end());
    for (size_t i = 0; i < common.path.size(); ++i) {
      if (common.path[i] != other.path[i]) common.path[i] = "*";
    }
  }
  return common;
}

}  // namespace torchprof
