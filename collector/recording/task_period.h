// The part of a long-lived worker's recording that belongs to one of its tasks. The worker passes this to the
// renderer, because the recording's header will describe a later task by the time that the renderer reads it.
#pragma once

#include <optional>
#include <string>

#include "collector/base/text.h"
#include "collector/recording/format.h"

namespace torchprof {

struct TaskPeriod {
  int32_t pid = 0;
  TickInterval time{};
  StepSource step_source{};
  NameId step_marker{};
  uint32_t step_numbering = 0;
  uint32_t other_tasks = 0;  // how many ran in the worker during `time`
};

inline std::string describe_task(const TaskPeriod& task) {
  std::string text;
  const auto add = [&](auto... values) {
    (text.append(std::to_string(static_cast<uint64_t>(values))).append(","), ...);
  };
  add(task.pid, task.time.begin, task.time.end, task.step_source, task.step_marker, task.step_numbering,
      task.other_tasks);
  return text;
}

inline std::optional<TaskPeriod> parse_task(std::string_view text) {
  TaskPeriod task;
  const std::vector<std::string_view> fields = split(text, ',');
  size_t next = 0;
  const auto take = [&]<typename Field>(Field& field) {
    const auto number = next < fields.size() ? parse_number<uint64_t>(fields[next++]) : std::nullopt;
    field = static_cast<Field>(number.value_or(0));
    return number.has_value();
  };
  const bool whole = take(task.pid) && take(task.time.begin) && take(task.time.end) &&
                     take(task.step_source) && take(task.step_marker) && take(task.step_numbering) &&
                     take(task.other_tasks);
  return whole ? std::optional(task) : std::nullopt;
}

}  // namespace torchprof
