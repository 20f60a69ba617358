// Time by source line, module and stack. Each table is bounded in size, and still adds up to the total.
#pragma once

#include "report/analyse/samples/run_phases.h"
#include "report/attribute/selection.h"

namespace torchprof {

struct PassCost {
  uint64_t count = 0;  // calls of outermost operators
  Nanos host{};
  Nanos device{};
};

struct Passes {
  PassCost forward;  // everything outside a backward pass, including the optimizer
  PassCost backward;
  Nanos python{};  // sampled time outside operators, which only the flame graph has

  [[nodiscard]] Nanos host() const { return forward.host + backward.host; }
  [[nodiscard]] Nanos device() const { return forward.device + backward.device; }
};

struct Cost {
  Passes recorded;
  Passes in_steps;  // the part of `recorded` that is in the typical steps

  Cost& operator+=(const Cost& other);
};

struct LineOperator {
  std::string name;
  bool backward = false;
  Cost cost;
};

struct LineRow {
  Frame frame;
  std::optional<Frame>
      own_line;  // if `frame` is in a package, the user's line that most of its time is under
  Cost cost;
  bool hot = false;                     // the report shows this line's source text
  std::vector<LineOperator> operators;  // only the costliest few of `operator_names`
  size_t operator_names = 0;
  std::vector<std::string> modules;  // the costliest few of `module_count`, by path or model name
  size_t module_count = 0;
};

struct UnlistedLines {
  size_t lines = 0;  // 0 for the time that has no user frame in its stack
  Cost cost;
};

struct ModuleRow {
  Module module;
  uint32_t depth = 0;
  Cost cost;  // including its submodules
  Cost self;
  size_t unlisted_children = 0;
};

enum class FlameKind : uint8_t { kLine, kModule, kOperator, kBackward, kNoLine, kRest, kPython };

struct FlameKernel {
  std::string name;
  Cost cost;
};

struct FlameRow {
  uint32_t depth = 0;
  FlameKind kind{};
  std::string name;
  std::string file;  // the base name only
  int line = 0;
  Cost cost;
  std::string package;
  std::vector<FlameKernel> kernels;  // of an operator, only the longest few
};

// All the tables are empty if the profile has no stacks.
struct CodeFigures {
  bool backward_known = true;  // see is_backward_known()
  std::vector<LineRow> lines;  // largest host time first
  std::vector<UnlistedLines> unlisted_lines;
  // The two trees are listed depth first, with siblings in the order in which they first ran an operator.
  std::vector<ModuleRow> modules;
  std::vector<FlameRow> flame_graph;
};

CodeFigures describe_code(const Selection& selection, const IntervalSet& typical_steps,
                          const RunPhases& phases, int64_t typical_count);

}  // namespace torchprof
