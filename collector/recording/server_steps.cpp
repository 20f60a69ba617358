#include "collector/recording/server_steps.h"

#include <algorithm>

#include "collector/recording/markers.h"

namespace torchprof {
namespace {

// Each comment names the file of that project in which the name is put together.
constexpr auto kServerSteps = std::to_array<ServerStep>({
    {Server::kSglang, "SGLang", "step[* bs=*]"},                 // srt/observability/profile_utils.py
    {Server::kVllm, "vLLM", "execute_*context_*_generation_*"},  // v1/worker/gpu_worker.py
    {Server::kTensorRtLlm, "TensorRT-LLM", "[Executor] _forward_step *"},  // pyexecutor/py_executor.py
});

}  // namespace

const ServerStep* server_step_of(std::string_view range_name) {
  const auto* found = std::ranges::find_if(kServerSteps, [&](const ServerStep& step) {
    return range_name.starts_with(step.pattern.front()) && matches_pattern(step.pattern, range_name);
  });
  return found == kServerSteps.end() ? nullptr : found;
}

std::string without_numbers(std::string_view name) {
  std::string text;
  for (const char letter : name) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit || !text.ends_with('*')) text += is_digit ? '*' : letter;
  }
  return text;
}

}  // namespace torchprof
