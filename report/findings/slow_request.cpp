// Finds a line that holds up some of a server's requests, outside operators.
#include <ranges>

#include "report/findings/rules.h"

namespace torchprof::rules::slow_request {
namespace {

constexpr std::chrono::milliseconds kMinLoss(100);  // of one request

}  // namespace

Findings find(const RuleContext& context) {
  if (context.rank.requests.empty()) return {};
  const RequestFigures& requests = context.rank.requests.front();
  Findings findings;
  // The first request may load or set up what the others reuse.
  const auto counts = [](const SlowRequest& request) {
    return request.cause == RequestCause::kLine && request.lost >= kMinLoss && request.index > 0;
  };
  for (const SlowRequest& request : requests.slowest | std::views::filter(counts)) {
    const auto is_same = [&](const Finding& finding) { return is_same_line(*finding.line, *request.line); };
    auto finding = std::ranges::find_if(findings, is_same);
    if (finding == findings.end()) {
      finding = findings.insert(finding, {.recoverable = Nanos(), .line = request.line});
      finding->title = fmt::format("Some requests take up to {}, where the median request takes {}.",
                                   readable_time(request.length()), readable_time(requests.median));
      finding->fix =
          "Keep this line out of the request's path: cache or prefetch its result, or run it after the "
          "reply.";
    }
    *finding->recoverable += request.lost;
    add_evidence(*finding, "Request {} took {}. {}", request.index, readable_time(request.length()),
                 request.explanation);
  }
  return findings;
}

}  // namespace torchprof::rules::slow_request
