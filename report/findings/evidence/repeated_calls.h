// Totals the calls that a loop repeats by the user's source line, for the rules that report such calls.
#pragma once

#include "report/findings/evidence/rule_context.h"

namespace torchprof {

// One call that a finding advises removing.
struct BlamedCall : Interval {
  std::optional<SpanPlace> place;  // in the main process; nothing for a CUDA call outside any span
  NameIndex name{};
  int64_t tid = 0;
  Nanos cost{};
  bool is_explicit_sync = false;  // the program itself called synchronize(), outside any operator
};

struct BlamedLine {
  std::optional<Frame> frame;  // without a frame, calls are grouped by name
  std::string name;
  std::vector<BlamedCall> calls;
  Nanos cost{};
};

// Scales the time of operators in the typical steps down by the profiler's measured share of those steps.
Nanos without_own_cost(const RuleContext& context, Nanos time);

// Returns the lines called at least `times` per typical step, and in half of those steps or more, costliest
// first. Without steps, returns the lines that are called often.
std::vector<BlamedLine> repeated_lines(const RuleContext& context, const std::vector<BlamedCall>& calls,
                                       double times);
// Starts a finding with the line and location of the first of `lines`, and an estimate for all of them.
Finding blame_lines(const RuleContext& context, const std::vector<BlamedLine>& lines);
inline Nanos cost_of(const std::vector<BlamedLine>& lines) { return sum_of(lines, &BlamedLine::cost); }
inline size_t calls_of(const std::vector<BlamedLine>& lines) {
  return sum_of(lines, [](const BlamedLine& line) { return line.calls.size(); });
}

// These return text such as "aten::item at model.py:12", "8 times a step" and "1.50 ms a step".
std::string readable_call(std::string_view name, const std::optional<Frame>& frame);
std::string readable_rate(const RuleContext& context, size_t calls);
std::string readable_cost(const RuleContext& context, Nanos cost);

}  // namespace torchprof
