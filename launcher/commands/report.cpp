#include "launcher/commands/report.h"

#include "collector/base/environment.h"
#include "launcher/runs/make_report.h"

namespace torchprof {
namespace {

std::optional<Destination> destination_of(const ReportOptions& options) {
  if ("--publish=" + options.destination == kPublishAsInherited)
    return parse_destination(variable(kDestinationVariable));
  return options.destination.empty() ? destination_from_environment()
                                     : parse_destination(options.destination);
}

RenderRequest render_request_of(const ReportOptions& options, const std::optional<Destination>& destination) {
  using Occasion = RenderRequest::Occasion;
  if (options.background) return {Occasion::kBackground};
  // A Flyte task's entry process always reports and publishes, whatever the task's other processes have done.
  if (options.job_ended || (destination && options.leaving == destination->publisher))
    return {Occasion::kJobEnded, options.leaving.value_or(0)};
  if (options.leaving) return {Occasion::kProcessLeaving, *options.leaving};
  return {Occasion::kAsked};
}

}  // namespace

void report(const ReportOptions& options) {
  const std::optional<Destination> destination = destination_of(options);
  make_report(
      {options.paths, options.output, options.attempt, render_request_of(options, destination), destination});
}

}  // namespace torchprof
