#include "report/analyse/samples/requests.h"

#include <fmt/format.h>

#include <queue>

#include "report/analyse/samples/sampled_lines.h"
#include "report/io/readable.h"
#include "report/model/listening.h"

namespace torchprof {
namespace {

constexpr size_t kMaxSlowRequests = 10;
constexpr int kSlowRequestRatio = 3;
constexpr std::chrono::milliseconds kMinRequestExcess(20);  // two samples
constexpr uint64_t kMinInputRatio = 2;
// A line that runs throughout the usual requests belongs to a thread with a job of its own.
constexpr double kBackgroundLineShare = 0.9;

int64_t most_at_once(const std::vector<Request>& requests) {
  std::priority_queue<Nanos, std::vector<Nanos>, std::greater<>> ends;
  size_t most = 0;
  for (const Request& request : requests) {
    while (!ends.empty() && ends.top() <= request.start) ends.pop();
    ends.push(request.end);
    most = std::max(most, ends.size());
  }
  return static_cast<int64_t>(most);
}

uint64_t elements_at(const Inputs& inputs, size_t position) {
  const bool has_tensor = position < inputs.size() && !inputs[position].tensors.empty();
  return has_tensor ? element_count(inputs[position].tensors.front().sizes) : 0;
}

// Compares slow requests with the usual ones.
class RequestContrast {
 public:
  RequestContrast(const Profile& profile, const StackRoles& roles, Nanos median, Nanos slow)
      : profile_(profile), roles_(roles), median_(median), slow_(slow) {
    std::vector<Interval> usual;
    std::vector<Interval> others;
    for (const Request& request : profile.requests)
      (request.length() < slow ? usual : others).push_back(request);
    usual_ = subtract(unite(std::move(usual)), unite(std::move(others)));
  }

  [[nodiscard]] SlowRequest explain(const Request& request) const {
    SlowRequest best{request, &request - profile_.requests.data()};
    const Nanos excess = request.length() - median_;
    const Interval served{request.start + request.queued, request.end};
    // The samples and operators of a request that it waited behind would otherwise pass for its own.
    for (const auto find : {&RequestContrast::find_queue, &RequestContrast::find_collection,
                            &RequestContrast::find_line, &RequestContrast::find_inputs}) {
      SlowRequest found = best;
      (this->*find)(request, served, found);
      if (found.lost * 2 < excess) continue;
      found.lost = std::min(found.lost, excess);
      return found;
    }
    best.cause = best.index == 0 ? RequestCause::kFirst : RequestCause::kUnknown;
    best.explanation = best.index == 0 ? "It was the first request." : "No single cause was recorded.";
    return best;
  }

 private:
  void find_queue(const Request& request, const Interval& /*served*/, SlowRequest& found) const {
    found.cause = RequestCause::kQueue;
    found.lost = request.queued;
    found.explanation = fmt::format("It waited {} before the server read it.", readable_time(request.queued));
    for (const Request& earlier : std::span(profile_.requests.data(), &request)) {
      // A request that was held up ends soon after the one ahead of it.
      const Nanos behind = earlier.end - request.start;
      if (earlier.pid != request.pid || earlier.length() < slow_ || earlier.end > request.end ||
          behind < found.lost || request.end - earlier.end > slow_)
        continue;
      found.lost = behind;
      found.explanation = fmt::format("It waited behind request {}, for up to {}.",
                                      &earlier - profile_.requests.data(), readable_time(behind));
    }
  }

  void find_collection(const Request& request, const Interval& served, SlowRequest& found) const {
    const SampledProcess* process = profile_.samples.of(request.pid);
    if (process == nullptr) return;
    for (const Collections& collection : process->collections)
      found.lost += collection.count == 1 ? length_within({served}, collection) : Nanos();
    found.cause = RequestCause::kCollection;
    found.explanation = fmt::format("Garbage collection took {} of it.", readable_time(found.lost));
  }

  [[nodiscard]] LineTotals lines_in(const SampledProcess& process, const IntervalSet& time) const {
    const Stacks& stacks = profile_.samples.stacks;
    LineTotals lines(stacks);
    for (const SampledThread& thread : process.threads) {
      RunPhases::each_sample(&thread, time, [&](const Sample& sample, Nanos spent) {
        const Cause cause = roles_.cause_of(sample);
        if (sample.is_exact() && stacks[stacks.own_frame(sample.stack)].is_own() &&
            cause != Cause::kOperators && cause != Cause::kCore && cause != Cause::kGil &&
            !roles_.is_idle(sample) && !listens(stacks, sample.stack, false))
          lines.add(sample, spent);
      });
    }
    return lines;
  }

  void find_line(const Request& request, const Interval& served, SlowRequest& found) const {
    const SampledProcess* process = profile_.samples.of(request.pid);
    if (process == nullptr) return;
    const LineTotals usual = lines_in(*process, usual_);
    for (const SampledLine& line : lines_in(*process, {served}).longest_first()) {
      const double share = share_of(usual.time_of(line.line), total_length(usual_));
      const Nanos time = std::min(line.time, served.length());
      if (share >= kBackgroundLineShare || time - scaled(median_, share) <= found.lost) continue;
      found.cause = RequestCause::kLine;
      found.lost = time - scaled(median_, share);
      found.line = line.line;
      found.explanation =
          fmt::format("It {} for {} at {}, outside operators.", line.blocks() ? "was blocked" : "ran",
                      readable_time(time), readable_frame(line.line));
    }
  }

  // Compares each operator that the program called with a call from the same stack in a usual request.
  void find_inputs(const Request& request, const Interval& served, SlowRequest& found) const {
    const auto process = std::ranges::find(profile_.processes, request.pid, &Process::pid);
    if (process == profile_.processes.end()) return;
    std::map<std::pair<NameIndex, StackIndex>, const Span*> usual;
    std::vector<const Span*> own;
    for (const Track& track : process->tracks) {
      for (const Span* span : outermost_operators(track, profile_.names)) {
        if (served.contains(span->start)) own.push_back(span);
        if (begins_in(usual_, *span)) usual.try_emplace({span->name, span->stack}, span);
      }
    }
    Nanos longest{};
    for (const Span* span : own) {
      const auto other = usual.find({span->name, span->stack});
      if (other == usual.end() || !has_larger_input(*span, *other->second)) continue;
      found.lost += span->length() - other->second->length();
      if (span->length() <= longest) continue;
      longest = span->length();
      found.line = profile_.stacks.find(profile_.stacks.own_frame(span->stack));
      found.explanation =
          fmt::format("Its inputs were larger: {} got {}, where a usual request's got {}.",
                      readable_name(profile_.names[span->name].text), first_difference(*span, *other->second),
                      first_difference(*other->second, *span));
    }
    found.cause = RequestCause::kInputs;
  }

  [[nodiscard]] bool has_larger_input(const Span& span, const Span& usual) const {
    const Inputs& inputs = profile_.inputs[span.inputs];
    for (size_t i = 0; i < inputs.size(); ++i) {
      const uint64_t elements = elements_at(profile_.inputs[usual.inputs], i);
      if (elements > 0 && elements_at(inputs, i) >= kMinInputRatio * elements) return true;
    }
    return false;
  }

  [[nodiscard]] std::string first_difference(const Span& span, const Span& other) const {
    const Inputs& inputs = profile_.inputs[span.inputs];
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (elements_at(inputs, i) != elements_at(profile_.inputs[other.inputs], i))
        return describe_inputs({inputs[i]});
    }
    return describe_inputs(inputs);
  }

  const Profile& profile_;
  const StackRoles& roles_;
  Nanos median_;
  Nanos slow_;
  IntervalSet usual_;  // when usual requests were open, and no slow one was
};

}  // namespace

std::vector<RequestFigures> describe_requests(const Profile& profile, const StackRoles& roles) {
  const std::vector<Request>& requests = profile.requests;
  if (requests.empty()) return {};
  auto lengths = transformed(requests, &Request::length);
  std::ranges::sort(lengths);
  RequestFigures figures{.count = std::ssize(requests),
                         .total = sum_of(lengths, std::identity()),
                         .median = percentile(lengths, 50),
                         .p90 = percentile(lengths, 90),
                         .p99 = percentile(lengths, 99),
                         .longest = lengths.back(),
                         .period = std::ranges::max(requests, {}, &Request::end).end - requests.front().start,
                         .most_at_once = most_at_once(requests),
                         .are_named = profile.requests_are_named};
  const Nanos threshold =
      std::max<Nanos>(figures.median * kSlowRequestRatio, figures.median + kMinRequestExcess);
  std::vector<const Request*> slow;
  for (const Request& request : requests) {
    if (request.length() >= threshold) slow.push_back(&request);
  }
  keep_largest(slow, kMaxSlowRequests, &Request::length);
  const RequestContrast contrast(profile, roles, figures.median, threshold);
  figures.slowest = transformed(slow, [&](const Request* request) { return contrast.explain(*request); });
  return {figures};
}

}  // namespace torchprof
