#include "report/analyse/samples/sampled_lines.h"

namespace torchprof {

const Frame& line_of(const Stacks& stacks, StackIndex stack) {
  const FrameIndex own = stacks.own_frame(stack);
  return stacks[own != FrameIndex::kNone ? own : stacks[stack].frame];
}

const Frame* LineTotals::add(const Sample& sample, Nanos time) {
  total_ += time;
  if (sample.stack == StackIndex::kNone || time <= Nanos()) return nullptr;
  const Frame& frame = line_of(stacks_, sample.stack);
  Totals& totals = lines_[{frame.line, frame.file}];
  SampledLine& line = totals.line;
  if (line.time == Nanos() || sample.time > line.longest.time) line.longest = sample;
  // A comprehension is named after the function that it is in.
  for (StackIndex stack = sample.stack; line.time == Nanos() && stack != StackIndex::kNone;
       stack = stacks_[stack].caller) {
    if (const Frame& outer = stacks_[stacks_[stack].frame];
        is_same_line(outer, frame) && (line.line.file.empty() || line.line.function.ends_with("comp>") ||
                                       line.line.function.ends_with("<genexpr>")))
      line.line = outer;
  }
  line.time += time;
  line.by_state.at(static_cast<size_t>(sample.state)) += time;
  if (const FrameIndex innermost = stacks_[sample.stack].frame; &stacks_[innermost] != &frame)
    totals.libraries[innermost] += time;
  return &frame;
}

std::vector<SampledLine> LineTotals::longest_first() const {
  std::vector<SampledLine> lines;
  for (const auto& [key, totals] : lines_) {
    lines.push_back(totals.line);
    if (sum_of(totals.libraries, [](const auto& entry) { return entry.second; }) * 2 > totals.line.time)
      lines.back().library = stacks_[largest_entry(totals.libraries).first];
  }
  std::ranges::stable_sort(lines, std::greater(), &SampledLine::time);
  return lines;
}

Nanos LineTotals::time_of(const Frame& line) const {
  const auto found = lines_.find({line.line, line.file});
  return found == lines_.end() ? Nanos() : found->second.line.time;
}

}  // namespace torchprof
