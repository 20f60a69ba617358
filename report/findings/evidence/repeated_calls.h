// Totals the calls that a loop repeats by the user's source line, for the rules that report such calls.
#pragma once

#include "report/findings/evidence/rule_context.h"

namespace torchprof {

// One call that a finding advises removing.
struct BlamedCall : Interval {
  std::optional<SpanPlace> place;  // in the main process; nothing for a CUDA call outside any span
  NameIndex name{};
  int64_t tid = 0;
  std::vector<Interval> parts;    // the time of its operators, if that is not simply the interval
  bool is_explicit_sync = false;  // the program itself called synchronize(), outside any operator
};

struct BlamedLine {
  std::optional<Frame> frame;  // without a frame, calls are grouped by name
  std::string name;
  std::vector<BlamedCall> calls;
  Nanos cost{};  // over the typical steps
};

// Returns the lines called at least `times` per typical step, and in half of those steps or more, longest
// first. Without steps, returns the lines that are called often.
std::vector<BlamedLine> repeated_lines(const RuleContext& context, const std::vector<BlamedCall>& calls,
                                       double times);
// Makes the edit that removes the calls in the given time.
using Removal = std::function<Edit(IntervalSet)>;

// Starts a finding whose fix is to remove all of the lines' calls. It divides the gain among the lines, puts
// the costliest first, and points at that one.
Finding blame_lines(const RuleContext& context, std::vector<BlamedLine>& lines, const Removal& removal,
                    double min_share);

inline size_t calls_of(const std::vector<BlamedLine>& lines) {
  return sum_of(lines, [](const BlamedLine& line) { return line.calls.size(); });
}

// These return text such as "aten::item at model.py:12", "8 times a step" and "1.50 ms a step".
std::string readable_call(std::string_view name, const std::optional<Frame>& frame);
std::string readable_rate(const RuleContext& context, size_t calls);
std::string readable_cost(const RuleContext& context, Nanos cost);

}  // namespace torchprof
