// A device that holds tensors, as in torch.device.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace torchprof {

struct Device {
  // Values of c10::DeviceType, except kUnknown.
  static constexpr int32_t kUnknown = -1, kCpu = 0, kCuda = 1, kHip = 6, kMeta = 14;

  int32_t type = kUnknown;
  int32_t index = -1;  // -1 if the device has none

  // The inverse of name(). Any other text gives an unknown device.
  static Device parse(std::string_view name);
  // "cpu", "cuda:1"; empty for an unknown device.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool is_known() const { return type != kUnknown; }
  [[nodiscard]] bool is_cpu() const { return type == kCpu; }
  [[nodiscard]] bool is_gpu() const { return type == kCuda || type == kHip; }
  [[nodiscard]] bool is_meta() const { return type == kMeta; }
  auto operator<=>(const Device&) const = default;
};

}  // namespace torchprof
