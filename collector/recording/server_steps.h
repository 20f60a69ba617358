// Recognises the range that an inference server puts around each batch. The name of such a range holds the
// batch's sizes, as in "step[DECODE bs=16]", so it differs from one step to the next.
#pragma once

#include <string>
#include <string_view>

namespace torchprof {

enum class Server : uint8_t { kSglang, kVllm, kTensorRtLlm };

struct ServerStep {
  Server server;
  std::string_view product;
  std::string_view pattern;
};

// Returns null for any other range.
const ServerStep* server_step_of(std::string_view range_name);
// Replaces each number by a star.
std::string without_numbers(std::string_view name);

}  // namespace torchprof
