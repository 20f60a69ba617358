#include "shim/cuda/cuda_calls.h"

#include <span>

#include "collector/base/text.h"
#include "collector/recording/markers.h"

namespace torchprof {
namespace {

constexpr CUpti_CallbackId kMaxIds = 1500;

constexpr auto kRuntimeWork = std::to_array<std::string_view>({
    "*Launch*",
    "cudaMemcpy*",
    "cudaMemset*",
    "cudaMemPrefetch*",
    "*Synchronize*",
    "cudaStreamWaitEvent*",
    "cudaEventRecord*",
    "cudaMalloc*",
    "cudaFree*",
    "cudaHostAlloc",
    "cudaHostRegister",
    "cudaHostUnregister",
    "cudaMemGetInfo",
    "cudaGraphInstantiate*",
});
constexpr auto kDriverWork = std::to_array<std::string_view>({
    "*Launch*",
    "cuMemcpy*",
    "cuMemset*",
    "*Synchronize*",
    "cuStreamWaitEvent*",
    "cuEventRecord*",
    "cuMemCreate",
    "cuMemMap",
    "cuMemUnmap",
    "cuMemRelease",
});

constexpr auto kQueuesWork =
    std::to_array<std::string_view>({"*Launch*Kernel*", "*GraphLaunch*", "*Memcpy*", "*Memset*"});

// Converts a name such as "cudaLaunchKernel_v7000" to "cudaLaunchKernel".
std::string without_version(std::string_view name) {
  const size_t suffix = name.rfind("_v");
  const bool versioned =
      suffix != std::string_view::npos && parse_number<int>(name.substr(suffix + 2)).value_or(0) >= 1000;
  return std::string(versioned ? name.substr(0, suffix) : name);
}

std::vector<CudaCalls::Function> list(const Cupti& cupti, CUpti_CallbackDomain domain,
                                      std::span<const std::string_view> patterns) {
  std::vector<CudaCalls::Function> functions;
  for (CUpti_CallbackId id = 1; id < kMaxIds; ++id) {
    const char* spelling = nullptr;
    if (cupti.get_callback_name(domain, id, &spelling) != CUPTI_SUCCESS || spelling == nullptr) continue;
    functions.resize(id + 1);
    functions[id].name = without_version(spelling);
    functions[id].wanted = std::ranges::any_of(
        patterns, [&](std::string_view pattern) { return matches_pattern(pattern, functions[id].name); });
    functions[id].replays_graph = matches_pattern("*GraphLaunch*", functions[id].name);
    functions[id].queues_work =
        functions[id].wanted && std::ranges::any_of(kQueuesWork, [&](std::string_view pattern) {
          return matches_pattern(pattern, functions[id].name);
        });
  }
  return functions;
}

}  // namespace

CudaCalls::CudaCalls(const Cupti& cupti)
    : runtime_(list(cupti, CUPTI_CB_DOMAIN_RUNTIME_API, kRuntimeWork)),
      driver_(list(cupti, CUPTI_CB_DOMAIN_DRIVER_API, kDriverWork)) {}

}  // namespace torchprof
