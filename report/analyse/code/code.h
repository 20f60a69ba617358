// Time by the program's own lines, modules and stacks. Each table has a bounded size, and still adds up.
#pragma once

#include "report/attribute/selection.h"

namespace torchprof {

struct Tally {
  uint64_t count = 0;  // of outermost operators
  Nanos host{};
  Nanos device{};
};

struct Passes {
  Tally forward;  // all that is not in a backward pass, the optimizer included
  Tally backward;

  [[nodiscard]] Nanos host() const { return forward.host + backward.host; }
  [[nodiscard]] Nanos device() const { return forward.device + backward.device; }
};

struct Cost {
  Passes recorded;
  Passes in_steps;  // the typical ones

  Cost& operator+=(const Cost& other);
};

struct LineOperator {
  std::string name;
  bool backward = false;
  Cost cost;
};

struct LineRow {
  Frame frame;
  Cost cost;
  bool hot = false;                     // its source text is worth showing
  std::vector<LineOperator> operators;  // the costliest few
  size_t operator_names = 0;
  std::vector<std::string> modules;  // likewise; a model itself goes by its name
  size_t module_count = 0;
};

struct UnlistedLines {
  size_t lines = 0;  // 0 for the time that has no line of the user's
  Cost cost;
};

struct ModuleRow {
  Module module;
  uint32_t depth = 0;
  Cost cost;  // with the modules that it holds
  Cost self;
  size_t unlisted_children = 0;
};

enum class FlameKind : uint8_t { kLine, kModule, kOperator, kBackward, kNoLine, kRest };

struct FlameRow {
  uint32_t depth = 0;
  FlameKind kind{};
  std::string name;
  std::string file;  // without its folder
  int line = 0;
  Cost cost;
};

// Empty if the profile has no stacks.
struct CodeFigures {
  bool backward_known = true;  // see is_backward_known()
  std::vector<LineRow> lines;  // largest host time first
  std::vector<UnlistedLines> unlisted_lines;
  // Both depth first, with siblings in the order of their first operators.
  std::vector<ModuleRow> modules;
  std::vector<FlameRow> flame_graph;
};

CodeFigures describe_code(const Selection& selection, const IntervalSet& typical_steps);

}  // namespace torchprof
