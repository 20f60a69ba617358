// Adds up samples by the user's line.
#pragma once

#include <map>

#include "report/model/samples.h"

namespace torchprof {

struct SampledLine {
  Frame line;                    // see Stacks::own_frame(); the innermost frame if there is nothing else
  std::optional<Frame> library;  // the innermost frame under `line` with the most time, if it is most of it
  Nanos time{};
  std::array<Nanos, 4> by_state{};  // indexed by ThreadState
  Sample longest;

  [[nodiscard]] Nanos in(ThreadState state) const { return by_state.at(static_cast<size_t>(state)); }
  [[nodiscard]] bool blocks() const { return in(ThreadState::kBlocked)*2 > time; }
};

inline bool is_same_line(const Frame& a, const Frame& b) { return a.line == b.line && a.file == b.file; }

class LineTotals {
 public:
  explicit LineTotals(const Stacks& stacks) : stacks_(stacks) {}

  // Returns the line that the sample was added to, or null if the sample has no stack.
  const Frame* add(const Sample& sample, Nanos time);
  [[nodiscard]] std::vector<SampledLine> longest_first() const;
  [[nodiscard]] Nanos total() const { return total_; }
  [[nodiscard]] Nanos time_of(const Frame& line) const;

 private:
  struct Totals {
    SampledLine line;
    std::map<FrameIndex, Nanos> libraries;
  };

  const Stacks& stacks_;
  // A comprehension has a frame of its own on its function's line, so the function is not in the key.
  std::map<std::pair<int, std::string_view>, Totals> lines_;
  Nanos total_{};
};

const Frame& line_of(const Stacks& stacks, StackIndex stack);

}  // namespace torchprof
