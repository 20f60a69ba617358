// torchprof start and stop: tell a running job's processes on this host to start or stop recording events.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace torchprof {

struct StartStopOptions {
  std::string path;
  std::optional<int64_t> steps;
  std::optional<double> seconds;
};

void start_or_stop(bool record, const StartStopOptions& options);

}  // namespace torchprof
