#include "shim/cuda/cuda_calls.h"

#include <span>

#include "collector/base/text.h"
#include "collector/recording/markers.h"

namespace torchprof {
namespace {

constexpr CUpti_CallbackId kMaxIds = 1500;

constexpr auto kRuntimeNoise = std::to_array<std::string_view>({
    "cudaGetDevice*",           "cudaSetDevice",
    "cudaDeviceGet*",           "cudaGetLastError",
    "cudaPeekAtLastError",      "cudaEventQuery",
    "cudaEventCreate*",         "cudaEventDestroy",
    "cudaStreamQuery*",         "cudaStreamIsCapturing*",
    "cudaStreamGet*",           "cudaFuncGetAttributes",
    "cudaFuncSetAttribute",     "cudaOccupancy*",
    "cudaPointerGetAttributes", "cudaThreadExchangeStreamCaptureMode",
    "*CallConfiguration",       "*cudaGetKernel",
    "cudaGetDriverEntryPoint*",
});
constexpr auto kDriverWork = std::to_array<std::string_view>({
    "*Launch*",
    "cuMemcpy*",
    "cuMemset*",
    "*Synchronize*",
    "cuMemCreate",
    "cuMemMap",
    "cuMemUnmap",
    "cuMemRelease",
});

// Converts a name such as "cudaLaunchKernel_v7000" to "cudaLaunchKernel".
std::string without_version(std::string_view name) {
  const size_t suffix = name.rfind("_v");
  const bool versioned =
      suffix != std::string_view::npos && parse_number<int>(name.substr(suffix + 2)).value_or(0) >= 1000;
  return std::string(versioned ? name.substr(0, suffix) : name);
}

std::vector<CudaCalls::Function> list(const Cupti& cupti, CUpti_CallbackDomain domain,
                                      std::span<const std::string_view> patterns, bool keep_matches) {
  std::vector<CudaCalls::Function> functions;
  for (CUpti_CallbackId id = 1; id < kMaxIds; ++id) {
    const char* spelling = nullptr;
    if (cupti.get_callback_name(domain, id, &spelling) != CUPTI_SUCCESS || spelling == nullptr) continue;
    functions.resize(id + 1);
    functions[id].name = without_version(spelling);
    const bool matched = std::ranges::any_of(
        patterns, [&](std::string_view pattern) { return matches_pattern(pattern, functions[id].name); });
    functions[id].wanted = matched == keep_matches;
  }
  return functions;
}

}  // namespace

CudaCalls::CudaCalls(const Cupti& cupti)
    : runtime_(list(cupti, CUPTI_CB_DOMAIN_RUNTIME_API, kRuntimeNoise, false)),
      driver_(list(cupti, CUPTI_CB_DOMAIN_DRIVER_API, kDriverWork, true)) {}

}  // namespace torchprof
