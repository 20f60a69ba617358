// torchprof start, and torchprof stop
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace torchprof {

struct SteeringOptions {
  std::string path;
  std::optional<int64_t> steps;
  std::optional<double> seconds;
};

void steer(bool record, const SteeringOptions& options);

}  // namespace torchprof
