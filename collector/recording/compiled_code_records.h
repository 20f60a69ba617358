// What torch.compile made, as text documents in the journal. A document is cut into kCompiledCode records,
// whose flags give its kind. Each line of a document is a list of fields, separated by tabs.
//
// A *trace* says where a node of a graph came from. It has a hash of PyTorch's whole stack trace, which tells
// two calls on one line apart, and then that stack trace's "File ..." lines, each after kTraceSeparator.
#pragma once

#include <cstdint>

namespace torchprof {

enum class CompiledCodePart : uint8_t {
  kMore,  // continues the document before it
  // Dynamo's graph. Each line is a node: its name, its trace, and the path and type of each enclosing module.
  kGraph,
  // A file that Inductor generated. The first line is its path. Up to an empty line, each further line has a
  // line number and the trace that applies from there on. The file's text follows, with the kernels' own
  // source replaced by empty lines.
  kWrapper,
};

constexpr char kTraceSeparator = '\x1f';

}  // namespace torchprof
