// Totals for each operator and range, over all the threads and processes of a rank.
#pragma once

#include "report/attribute/selection.h"

namespace torchprof {

// Sums of the durations of kernels, copies and memsets.
struct DeviceTime {
  Nanos own{};  // a piece of work is in this figure of at most one row
  Nanos own_in_steps{};
  Nanos inclusive{};  // includes the work that nested spans launched
};

struct OperatorTotals {
  Name name;
  std::string shapes;  // empty unless the rows are by shape
  uint64_t count = 0;
  Nanos total{};                // a call inside another call of the same name adds nothing
  Nanos self{};                 // the total, less the time of the direct children
  uint64_t count_in_steps = 0;  // in the typical steps
  Nanos self_in_steps{};
  // A range's time on and off the CPU, over its calls that lie wholly in a window. Unset without such a call.
  std::optional<Nanos> on_cpu;
  std::optional<Nanos> waiting;
  DeviceTime device;
  std::optional<int64_t> flops;  // unset if the FLOPs are not counted, or are counted in another row
};

struct OperatorTable {
  // Largest self time first. A span is counted if its start is selected. A span that began earlier adds its
  // selected time, and is counted only if its row would otherwise have no calls. An operator that is known
  // only from the capture of a CUDA graph has a row with no calls, at the end.
  std::vector<OperatorTotals> rows;
  std::optional<Nanos> unowned_device_time;  // work that no row launched; unset if there is none
};

enum class RowsBy : uint8_t { kName, kShape };  // rows by shape leave out ranges

OperatorTable total_operators(const Selection& selection, const IntervalSet& typical_steps, RowsBy rows_by);

// The selected time that is inside any row's span, added up over the threads.
Nanos time_in_spans(const Selection& selection, RowsBy rows_by);

}  // namespace torchprof
