// Assigns stacks to spans from a trace's python_function events, from the older "Call stack" argument, or
// from torchprof's own tables.
#pragma once

#include <deque>
#include <unordered_map>

#include "report/model/profile.h"
#include "report/read/trace/fields.h"

namespace torchprof {

// Which depth limits were exceeded.
struct StackLimitsHit {
  bool stacks = false;
  bool modules = false;
};

class PythonCalls {
 public:
  explicit PythonCalls(Stacks& stacks) : stacks_(stacks) {}

  static bool wants(const Fields& event) { return event.text("cat") == "python_function"; }
  void add(size_t process, int64_t tid, const Interval& time, const Fields& event, const Fields& args);
  // Parses the "Call stack" argument. Inner operators repeat their caller's stack; finish() clears those.
  StackIndex listed_stack(const Fields& args);
  // The tracks must be nested. Afterwards, only spans called directly from Python have a stack.
  void finish(Profile& profile);

  StackLimitsHit cuts;

 private:
  // The frame and module instance that an event names. A built-in has neither, and is left out of stacks.
  struct Callee {
    FrameIndex frame{};
    uint32_t instance = 0;
  };
  struct Event : Interval {
    Callee callee;
    FrameIndex from{};  // the caller's file and current line, which newer versions give
  };
  // An nn.Module, as it was first called.
  struct Instance {
    std::string name;  // "Linear_3"
    Nanos first_call = Nanos::max();
    size_t depth = 0;
    uint32_t caller = 0;
    ModuleIndex module{};
  };
  struct OpenCall {
    const Event* event = nullptr;
    std::optional<StackIndex> callers;
  };

  Callee callee_named(std::string_view name);
  FrameIndex call_site(std::string_view text);
  void find_first_calls(const std::deque<Event>& events);
  void place_modules();
  void assign_stacks(Track& track, const Names& names, const std::deque<Event>& events);
  StackIndex stack_of(std::vector<OpenCall>& open, size_t depth);
  StackIndex extend(StackIndex callers, const Event& event, FrameIndex current_line);

  Stacks& stacks_;
  std::map<std::pair<size_t, int64_t>, std::deque<Event>> threads_;
  std::vector<Instance> instances_ = {{}};
  std::unordered_map<std::string, Callee> callees_;
  std::unordered_map<std::string, FrameIndex> call_sites_;
  std::unordered_map<std::string, StackIndex> listed_stacks_;
  std::map<std::pair<FrameIndex, FrameIndex>, FrameIndex> at_lines_;
  std::string key_;
};

// Reads the stack tables at the end of torchprof's own traces. A row comes after the rows that it refers to.
class StackTables {
 public:
  StackTables(Stacks& stacks, StackLimitsHit& cuts) : stacks_(stacks), cuts_(cuts) {}
  void add_row(std::string_view table, const Fields& row);
  [[nodiscard]] StackIndex stack(int64_t id) const;  // kNone for an unknown id

 private:
  Stacks& stacks_;
  StackLimitsHit& cuts_;
  std::unordered_map<int64_t, FrameIndex> frames_;
  std::unordered_map<int64_t, ModuleIndex> modules_;
  std::unordered_map<int64_t, StackIndex> calls_;
  std::unordered_map<int64_t, size_t> module_depths_;
  std::unordered_map<int64_t, size_t> call_depths_;
};

}  // namespace torchprof
