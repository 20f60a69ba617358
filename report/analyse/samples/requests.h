// A server's request times, and what the slowest requests did that the usual ones did not.
#pragma once

#include "report/analyse/samples/run_phases.h"

namespace torchprof {

enum class RequestCause : uint8_t { kUnknown, kQueue, kCollection, kLine, kInputs, kFirst };
constexpr auto kRequestCauseNames = std::to_array<std::string_view>(
    {"unknown", "queue", "garbage collection", "line", "larger inputs", "first request"});

struct SlowRequest : Interval {
  int64_t index = 0;
  RequestCause cause{};
  Nanos lost{};             // the time that the cause added; 0 if unknown
  std::string explanation;  // a sentence
  std::optional<Frame> line;
};

struct RequestFigures {
  int64_t count = 0;
  Nanos total{};
  Nanos median{};
  Nanos p90{};
  Nanos p99{};
  Nanos longest{};
  Nanos period{};  // from the first request's start to the last end
  int64_t most_at_once = 0;
  bool are_named = false;
  std::vector<SlowRequest> slowest;  // longest first
};

// The list has one entry, or none if the job answered no requests.
std::vector<RequestFigures> describe_requests(const Profile& profile, const StackRoles& roles);

}  // namespace torchprof
