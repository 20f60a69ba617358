// The most FLOPs and bytes that a device can process in a given time. docs/reference/roofline.md has the
// sources.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "report/model/gpu.h"

namespace torchprof {

// What a kernel multiplies in. kFloat32 is without tensor cores.
enum class Precision : uint8_t { kFloat64, kFloat32, kTf32, k16Bit, k8Bit, k4Bit, kUnknown };
constexpr auto kPrecisionNames =
    std::to_array<std::string_view>({"float64", "float32", "tf32", "16-bit", "8-bit", "4-bit"});

enum class PeakSource : uint8_t { kUnknown, kTable, kDerived, kObserved, kSetting };
constexpr auto kPeakSourceNames =
    std::to_array<std::string_view>({"", "table", "derived", "observed", "setting"});

// The values of PEAK_TFLOPS and PEAK_GB_S. Each is 0 if it was not given.
struct GivenPeaks {
  double tflops = 0;
  double gb_s = 0;
};

// Rates are per nanosecond, and are 0 if unknown.
struct Peaks {
  std::array<double, kPrecisionNames.size()> flops{};  // dense, indexed by Precision
  double given_flops = 0;                              // replaces `flops` as the roof
  double bytes = 0;
  PeakSource flops_source{};
  PeakSource bytes_source{};
  int32_t generation = 0;  // an NVIDIA GPU's major compute capability, else 0

  [[nodiscard]] double rate(Precision precision) const {
    return precision == Precision::kUnknown ? 0 : flops[static_cast<size_t>(precision)];
  }
  [[nodiscard]] double roof(Precision precision) const {
    return given_flops > 0 ? given_flops : rate(precision);
  }
};

// `device` may be null.
Peaks peaks_of(const DeviceProperties* device, std::optional<double> max_clock_mhz, const GivenPeaks& given);

}  // namespace torchprof
