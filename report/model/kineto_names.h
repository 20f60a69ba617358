// The Kineto trace keys and category names that the trace writer and the trace reader share.
#pragma once

#include <string_view>

#include "report/model/gpu.h"

namespace torchprof {

// Indexed by CallKind and by DeviceEventKind.
constexpr auto kCallCategories = std::to_array<std::string_view>({"cuda_runtime", "cuda_driver", "overhead"});
constexpr auto kEventCategories =
    std::to_array<std::string_view>({"kernel", "gpu_memcpy", "gpu_memset", "cuda_sync"});

// Event arguments that hold a list with one item per operator input.
constexpr std::string_view kInputDims = "Input Dims";
constexpr std::string_view kInputStrides = "Input Strides";
constexpr std::string_view kInputTypes = "Input type";
constexpr std::string_view kInputValues = "Concrete Inputs";

// Keys that torchprof adds to Kineto's format.
constexpr std::string_view kInputDevices = "Input Devices";
constexpr std::string_view kInputListTypes = "Input List Types";
constexpr std::string_view kStackId = "Stack id";
constexpr std::string_view kCpuTime = "CPU time (us)";
constexpr std::string_view kStepCpuTime = "Step CPU time (us)";
constexpr std::string_view kFrameTable = "callFrames";
constexpr std::string_view kModuleTable = "callModules";
constexpr std::string_view kStackTable = "callStacks";
static_assert(kFrameTable < kStackTable && kModuleTable < kStackTable, "tables are written in this order");

struct DeviceField {
  std::string_view key;
  int32_t DeviceProperties::*member;
};

constexpr auto kDeviceFields = std::to_array<DeviceField>({
    {"computeMajor", &DeviceProperties::compute_major},
    {"computeMinor", &DeviceProperties::compute_minor},
    {"maxThreadsPerBlock", &DeviceProperties::threads_per_block},
    {"maxThreadsPerMultiprocessor", &DeviceProperties::threads_per_multiprocessor},
    {"maxBlocksPerMultiprocessor", &DeviceProperties::blocks_per_multiprocessor},
    {"regsPerBlock", &DeviceProperties::registers_per_block},
    {"regsPerMultiprocessor", &DeviceProperties::registers_per_multiprocessor},
    {"warpSize", &DeviceProperties::warp_size},
    {"sharedMemPerBlock", &DeviceProperties::shared_bytes_per_block},
    {"sharedMemPerBlockOptin", &DeviceProperties::shared_bytes_per_block_opt_in},
    {"sharedMemPerMultiprocessor", &DeviceProperties::shared_bytes_per_multiprocessor},
    {"numSms", &DeviceProperties::multiprocessors},
});

}  // namespace torchprof
