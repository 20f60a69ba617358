#include "report/model/device.h"

#include <algorithm>
#include <array>

#include "collector/base/text.h"

namespace torchprof {
namespace {

// Indexed by c10::DeviceType, to which PyTorch only appends. Newer types are named by number: "type21".
constexpr auto kDevices = std::to_array<std::string_view>(
    {"cpu",   "cuda", "mkldnn", "opengl", "opencl", "ideep", "hip",  "fpga", "maia", "xla",          "vulkan",
     "metal", "xpu",  "mps",    "meta",   "hpu",    "ve",    "lazy", "ipu",  "mtia", "privateuseone"});
constexpr std::string_view kNumberedType = "type";

}  // namespace

Device Device::parse(std::string_view name) {
  const std::string_view type = name.substr(0, name.find(':'));
  const int32_t index = type == name ? -1 : parse_number<int32_t>(name.substr(type.size() + 1)).value_or(-1);
  if (const auto* known = std::ranges::find(kDevices, type); known != kDevices.end())
    return {static_cast<int32_t>(known - kDevices.begin()), index};
  if (!type.starts_with(kNumberedType)) return {};
  return {parse_number<int32_t>(type.substr(kNumberedType.size())).value_or(kUnknown), index};
}

std::string Device::name() const {
  if (!is_known()) return {};
  const auto position = static_cast<size_t>(type);
  const std::string text = position < kDevices.size() ? std::string(kDevices[position])
                                                      : std::string(kNumberedType) + std::to_string(type);
  return index < 0 || is_cpu() ? text : text + ":" + std::to_string(index);
}

}  // namespace torchprof
