// The calls that a loop makes again and again, added up by the user's line, for the rules that blame them.
#pragma once

#include "report/findings/evidence/rule_context.h"

namespace torchprof {

// One call that the loop would be better without.
struct BlamedCall : Interval {
  std::optional<SpanPlace> place;  // in the main process; nothing for a CUDA call outside any span
  NameIndex name{};
  int64_t tid = 0;
  Nanos cost{};
  bool is_explicit_sync = false;  // the program itself called synchronize(), outside any operator
};

struct BlamedLine {
  std::optional<Frame> frame;  // without one, calls are told apart by their name
  std::string name;
  std::vector<BlamedCall> calls;
  Nanos cost{};
};

// Those that are called at least `times` in a typical step, or without steps, often. Costliest first.
std::vector<BlamedLine> repeated_lines(const RuleContext& context, const std::vector<BlamedCall>& calls,
                                       double times);
// Its line and location are those of the first, and its estimate is for all.
Finding blame_lines(const RuleContext& context, const std::vector<BlamedLine>& lines);
Nanos cost_of(const std::vector<BlamedLine>& lines);
size_t calls_of(const std::vector<BlamedLine>& lines);

std::optional<Frame> users_line_of(const Profile& profile, StackIndex stack);
// The operator that the program called, of which `place` is a part.
SpanPlace programs_call(const ProcessAttribution& source, SpanPlace place);

// "aten::item at model.py:12", "8 times a step", "1.50 ms a step"
std::string readable_call(std::string_view name, const std::optional<Frame>& frame);
std::string readable_rate(const RuleContext& context, size_t calls);
std::string readable_cost(const RuleContext& context, Nanos cost);

}  // namespace torchprof
