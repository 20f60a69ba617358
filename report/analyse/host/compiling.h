// What torch.compile cost, and what its regions ran.
#pragma once

#include "report/attribute/attribution.h"

namespace torchprof {

struct CompilationRow {
  std::string function;  // empty if unknown
  std::string id;        // Dynamo's, such as "0/1"; empty if unknown
  std::optional<bool> is_recompilation;
  Nanos length{};
  bool at_least = false;  // its start was not seen
  std::optional<int64_t> step;
  std::optional<Frame> caller;
};

struct NamedTotal {
  std::string name;
  uint64_t count = 0;
  Nanos total{};
};

struct RegionRow : NamedTotal {
  Nanos device_time{};
  // The longest few of each.
  std::vector<NamedTotal> kernels;
  std::vector<NamedTotal> operators;
};

struct CompileTotals {
  uint64_t count = 0;
  Nanos total{};
  uint64_t recompilations = 0;
  Nanos recompiling{};
};

struct CompileFigures {
  CompileTotals totals;
  std::vector<CompilationRow> compilations;  // in order
  std::vector<RegionRow> regions;            // longest first
};

CompileFigures describe_compiling(const Profile& profile, const Attribution& attribution);

}  // namespace torchprof
