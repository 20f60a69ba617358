// Runs summary.json's analyses on each rank's selection, and sums the resulting rows over the ranks.
#pragma once

#include "report/analyse/code/code.h"
#include "report/attribute/selection.h"

namespace torchprof::inspector {

enum class Grouping : uint8_t { kKernel, kOperator, kShape, kLine, kModule, kTransfer };

struct Label {
  std::string name;
  std::string_view kind;
  std::string detail;  // an operator's shapes, or a module's type
  std::string path;    // a line's file, or a module's path
  int line = 0;

  auto operator<=>(const Label&) const = default;
};

struct Stats {
  int64_t count = 0;  // for lines and modules, excludes backward operators
  int64_t backward_count = 0;
  Nanos total{};
  Nanos backward{};  // the part of `total` that was spent in backward passes
  Nanos self{};
  Nanos device{};
  Nanos device_total{};  // includes the GPU work that nested spans launched
  Nanos shortest = Nanos::max();
  Nanos longest{};

  Stats& operator+=(const Stats& other);
  bool operator==(const Stats&) const = default;
};

struct Tallies {
  Grouping grouping{};
  bool short_names = false;
  std::map<Label, Stats> rows;
  Stats overall;                   // the total row, which counts nested time once
  std::map<Label, LineRow> lines;  // each line's frame, and the user's line that leads to it
  bool has_gpu_data = false;
  bool has_detail = false;  // whether the shapes, lines or modules to group by were recorded
  bool backward_known = true;

  void add(const Selection& selection);
};

// "train.py:12"
std::string describe_line(const Frame& frame);

}  // namespace torchprof::inspector
