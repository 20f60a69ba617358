// Writes a span's inputs, line, module and stack as event arguments. Each distinct value is formatted once.
#pragma once

#include "report/attribute/origins.h"
#include "report/write/trace/trace_events.h"

namespace torchprof {

class SpanArguments {
 public:
  SpanArguments(TraceEvents& events, const Profile& profile);

  // These three functions add arguments to the event that is currently open.
  void add_inputs(InputsIndex inputs);
  void add_origin(const Origin& origin);
  void add_stack(StackIndex stack);
  // Writes the tables that stack ids refer to. In a merged trace, `pid` identifies the rank of each row.
  void add_tables(int64_t pid);

 private:
  template <typename Index>
  [[nodiscard]] int64_t id_of(Index index) const {
    return index == Index() ? 0 : id_offset_ + static_cast<int64_t>(index);
  }

  TraceEvents& events_;
  const Profile& profile_;
  std::vector<std::string> inputs_;
  std::vector<std::string> modules_;
  std::vector<std::string> lines_;
  int64_t id_offset_ = 0;
};

}  // namespace torchprof
