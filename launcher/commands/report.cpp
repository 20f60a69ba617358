#include "collector/base/environment.h"
#include "launcher/cli/messages.h"
#include "launcher/commands/commands.h"
#include "launcher/runs/make_report.h"
#include "launcher/runs/task_report.h"

namespace torchprof {
namespace {

std::optional<Destination> destination_of(const ReportOptions& options) {
  if ("--publish=" + options.destination == kPublishAsInherited)
    return parse_destination(variable(kDestinationVariable));
  return options.destination.empty() ? destination_from_environment()
                                     : parse_destination(options.destination);
}

RenderRequest render_request_of(const ReportOptions& options, const std::optional<Destination>& destination) {
  using Trigger = RenderRequest::Trigger;
  if (options.background) return {Trigger::kBackground};
  // A Flyte task's entry process always reports and publishes, whatever the task's other processes have done.
  if (options.job_ended || (destination && options.exiting_pid == destination->publisher))
    return {Trigger::kJobEnded, options.exiting_pid.value_or(0)};
  if (options.exiting_pid) return {Trigger::kProcessExiting, *options.exiting_pid};
  return {Trigger::kUserRequest};
}

std::optional<ReportPart> part_of(const ReportOptions& options) {
  if (!options.part) return std::nullopt;
  const std::vector<std::string_view> numbers = split(*options.part, '/');
  const auto index = numbers.size() == 2 ? parse_number<size_t>(numbers[0]) : std::nullopt;
  const auto count = index ? parse_number<size_t>(numbers[1]) : std::nullopt;
  if (!index || !count || *index >= *count)
    throw UsageError("--part cannot be '" + printable(*options.part) +
                     "'; it takes I/N, where I is from 0 to N - 1");
  return ReportPart{*index, *count};
}

}  // namespace

void report(const ReportOptions& options) {
  const std::optional<Destination> destination = destination_of(options);
  if (const std::optional<TaskPeriod> task = parse_task(options.task); task && destination)
    return publish_task_report(options.paths.at(0), *task, *destination);
  make_report({options.paths, options.output, options.attempt, render_request_of(options, destination),
               destination, part_of(options)});
}

}  // namespace torchprof
