// Gives spans their stacks from what a trace carries: torch.profiler's python_function events, the "Call
// stack" argument that came before them, or torchprof's own tables.
#pragma once

#include <deque>
#include <unordered_map>

#include "report/model/profile.h"
#include "report/read/trace/fields.h"

namespace torchprof {

// Which limits were passed.
struct StackCuts {
  bool stacks = false;
  bool modules = false;
};

class PythonCalls {
 public:
  explicit PythonCalls(Stacks& stacks) : stacks_(stacks) {}

  static bool wants(const Fields& event) { return event.text("cat") == "python_function"; }
  void add(size_t process, int64_t tid, const Interval& time, const Fields& event, const Fields& args);
  // From the "Call stack" argument, which inner operators have too, until finish().
  StackIndex listed_stack(const Fields& args);
  // The tracks must be nested. Only the spans that Python called are left with a stack.
  void finish(Profile& profile);

  StackCuts cuts;

 private:
  // What an event's name stands for. A built-in has neither, and is left out of stacks.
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
  void give_stacks(Track& track, const Names& names, const std::deque<Event>& events);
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

// The tables that follow the events in torchprof's own traces. A row comes after those that it refers to.
class StackTables {
 public:
  explicit StackTables(Stacks& stacks) : stacks_(stacks) {}
  void add_row(std::string_view table, const Fields& row);
  [[nodiscard]] StackIndex stack(int64_t id) const;  // kNone if it has no row

  StackCuts cuts;

 private:
  Stacks& stacks_;
  std::unordered_map<int64_t, FrameIndex> frames_;
  std::unordered_map<int64_t, ModuleIndex> modules_;
  std::unordered_map<int64_t, StackIndex> calls_;
  std::unordered_map<int64_t, size_t> module_depths_;
  std::unordered_map<int64_t, size_t> call_depths_;
};

}  // namespace torchprof
