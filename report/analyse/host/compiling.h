// The time that torch.compile spent compiling, and the kernels and operators that each compiled region ran.
#pragma once

#include "report/attribute/attribution.h"

namespace torchprof {

struct CompilationRow : Compilation {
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
  std::vector<NamedTotal> kernels;    // only the longest few
  std::vector<NamedTotal> operators;  // only the longest few
};

struct CompileTotals {
  uint64_t count = 0;
  Nanos total{};
  uint64_t recompilations = 0;
  Nanos recompiling{};
};

struct CompileFigures {
  CompileTotals totals;
  std::vector<CompilationRow> compilations;  // in time order
  std::vector<RegionRow> regions;            // longest first
};

CompileFigures describe_compiling(const Profile& profile, const Attribution& attribution);

}  // namespace torchprof
