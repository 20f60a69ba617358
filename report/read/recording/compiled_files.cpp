#include "report/read/recording/compiled_files.h"

#include <deque>
#include <set>

#include "report/io/readable.h"
#include "report/model/lists.h"

namespace torchprof {
namespace {

using GraphsByTrace = std::map<std::string_view, std::vector<size_t>>;

// The graph that has most of the file's traces. Of equal graphs, which are recompilations, the latest.
std::optional<size_t> graph_of(const CompiledFile& file, const GraphsByTrace& graphs) {
  std::map<size_t, size_t, std::greater<>> matches;
  for (const auto& [line, operation] : file.operations) {
    if (const auto found = graphs.find(operation.trace); found != graphs.end()) {
      for (const size_t graph : found->second) ++matches[graph];
    }
  }
  return matches.empty() ? std::nullopt : std::optional(largest_entry(matches).first);
}

// In a backward pass, Inductor's own nodes can have the same names as Dynamo's, so names are not used there.
void add_named_nodes(const DynamoGraph& graph, CompiledFile& file) {
  for (const auto& [line, call] : file.code.calls) {
    const auto after = file.operations.upper_bound(line);
    if (file.code.is_backward || after == file.operations.begin()) continue;
    for (const std::string& name : call.source_nodes) {
      if (const auto node = graph.nodes.find(name); node != graph.nodes.end())
        std::prev(after)->second.fused.push_back(node->second);
    }
  }
}

void add_modules(const DynamoGraph& graph, CompiledFile& file) {
  std::map<std::string_view, std::vector<CompiledOperation*>> by_trace;
  std::map<std::string, std::set<RelativeModule>> named;
  for (auto& [line, operation] : file.operations) {
    by_trace[operation.trace].push_back(&operation);
    for (const GraphNode& node : operation.fused) named[node.trace].insert(node.module);
  }
  // A file that names only some of the layers may be reused for the others, as vLLM's pieces of a graph are.
  for (auto& [line, operation] : file.operations) {
    for (GraphNode& node : operation.fused) {
      const std::vector<RelativeModule>& modules = graph.modules_by_trace.at(node.trace);
      if (named[node.trace].size() < modules.size()) node.module = any_of(modules);
    }
  }
  for (const auto& [trace, operations] : by_trace) {
    const auto found = graph.modules_by_trace.find(trace);
    if (found == graph.modules_by_trace.end()) continue;
    const std::vector<RelativeModule>& modules = found->second;
    const bool divides = operations.size() % modules.size() == 0;
    const RelativeModule fallback = any_of(modules);
    for (size_t i = 0; i < operations.size(); ++i) {
      CompiledOperation& operation = *operations[i];
      const size_t turn =
          (file.code.is_backward ? operations.size() - 1 - i : i) * modules.size() / operations.size();
      operation.module = divides ? modules[turn] : fallback;
      for (const GraphNode& node : operation.fused) {
        if (node.trace == trace && (!divides || named[node.trace].size() == modules.size()))
          operation.module = node.module;
      }
    }
  }
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

}  // namespace

CompiledOperation CompiledFile::operation_at(int line) const {
  auto after = operations.upper_bound(line);
  if (after == operations.begin()) return {};
  const auto call = code.calls.find(line);
  if (call == code.calls.end() || !call->second.runs_on_cpu) return std::prev(after)->second;
  // A CPU kernel holds all the operations since the call before it. Inductor writes its call only once it has
  // begun the next operation that cannot join the kernel.
  const auto first = operations.upper_bound(call == code.calls.begin() ? 0 : std::prev(call)->first);
  const auto next = std::next(call);
  if (next != code.calls.end() && operations.upper_bound(next->first) == after && after != first) --after;
  if (after == first) return after == operations.begin() ? CompiledOperation() : std::prev(after)->second;
  CompiledOperation kernel = std::prev(after)->second;
  for (auto held = first; held != after; ++held) {
    if (!held->second.trace.empty()) kernel.fused.push_back(held->second);
  }
  if (kernel.trace.empty() && !kernel.fused.empty()) static_cast<GraphNode&>(kernel) = kernel.fused.back();
  return kernel;
}

CompiledFiles read_compiled_files(const Recording& recording) {
  CompiledFiles files;
  std::deque<DynamoGraph> graphs;
  GraphsByTrace graphs_by_trace;
  for (const auto& [part, document] : recording.compiled_code) {
    if (part == CompiledCodePart::kGraph) {
      for (const auto& [trace, modules] : graphs.emplace_back(document).modules_by_trace)
        graphs_by_trace[trace].push_back(graphs.size() - 1);
    }
    if (part != CompiledCodePart::kWrapper) continue;
    std::string_view text = document;
    CompiledFile& file = files[short_name(take_line(text))] = {};
    for (std::string_view entry; !(entry = take_line(text)).empty();) {
      const size_t tab = std::min(entry.find('\t'), entry.size() - 1);
      file.operations.emplace(parse_number<int>(entry.substr(0, tab)).value_or(0),
                              CompiledOperation{{std::string(entry.substr(tab + 1))}});
    }
    file.code = parse_generated_file(text);
    if (const std::optional<size_t> graph = graph_of(file, graphs_by_trace)) {
      add_named_nodes(graphs[*graph], file);
      add_modules(graphs[*graph], file);
    }
  }
  return files;
}

}  // namespace torchprof
