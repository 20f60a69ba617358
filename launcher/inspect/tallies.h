// Runs summary.json's analyses on the selection of each rank, and adds their rows up over the ranks.
#pragma once

#include "report/attribute/selection.h"

namespace torchprof::inspector {

enum class Grouping : uint8_t { kKernel, kOperator, kShape, kLine, kModule, kTransfer };

struct Label {
  std::string name;
  std::string_view kind;
  std::string detail;  // an operator's shapes, or a module's type
  std::string place;   // a line's file, or a module's path
  int line = 0;

  auto operator<=>(const Label&) const = default;
};

struct Figures {
  int64_t count = 0;  // for lines and modules, of the operators outside backward passes
  int64_t backward_count = 0;
  Nanos total{};
  Nanos backward{};  // part of the total
  Nanos self{};
  Nanos device{};
  Nanos device_total{};  // with the work that the spans inside launched
  Nanos shortest = Nanos::max();
  Nanos longest{};

  Figures& operator+=(const Figures& other);
  bool operator==(const Figures&) const = default;
};

struct Tallies {
  Grouping grouping{};
  bool short_names = false;
  std::map<Label, Figures> rows;
  Figures whole;                           // in which nested time counts once
  std::map<Label, std::string> functions;  // of lines
  bool has_gpu_data = false;
  bool has_detail = false;  // some row has the shape, line or module that it is grouped by
  bool backward_known = true;

  void add(const Selection& selection);
};

// "Net.layers.0"
std::string describe_module(const Module& module);
// "train.py:12"
std::string describe_line(const Frame& frame);

}  // namespace torchprof::inspector
