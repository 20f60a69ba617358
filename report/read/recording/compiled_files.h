// Joins each file that Inductor generated with the Dynamo graph that it came from, so that each operation in
// the file has a line and a module. Inductor gives the line. It does not say which of a model's equal layers
// is meant, so docs/reference/compiled-code.md has the rules for that.
#pragma once

#include "collector/reader/recording_reader.h"
#include "report/read/recording/dynamo_graph.h"
#include "report/read/recording/generated_file.h"

namespace torchprof {

// An operation applies from its line of the generated file, up to the next operation's.
struct CompiledOperation : GraphNode {
  std::vector<GraphNode> fused;  // the nodes that went into it, if they are known
};

struct CompiledFile {
  GeneratedFile code;
  std::multimap<int, CompiledOperation> operations;  // by line number

  // The operation that the call in this line of the generated file runs.
  [[nodiscard]] CompiledOperation operation_at(int line) const;
};

using CompiledFiles = std::map<std::string, CompiledFile>;  // by path
CompiledFiles read_compiled_files(const Recording& recording);

}  // namespace torchprof
