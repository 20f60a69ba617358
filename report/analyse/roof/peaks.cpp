#include "report/analyse/roof/peaks.h"

#include <algorithm>
#include <cctype>

#include "report/model/kernel_names.h"

namespace torchprof {
namespace {

using Rates = std::array<double, kPrecisionNames.size()>;

struct KnownDevice {
  std::string_view model;    // whole words of the device's name
  std::string_view variant;  // more words that the name must have
  Rates tflops;
  double gb_s = 0;
  double min_gigabytes = 0;
};

// The first row that matches decides.
constexpr auto kKnownDevices = std::to_array<KnownDevice>({
    {"V100", "PCIE", {7, 14, 0, 112}, 900},
    {"V100", "", {7.8, 15.7, 0, 125}, 900},
    {"T4", "", {0.25, 8.1, 0, 65}, 320},
    {"A10", "", {0.5, 31.2, 62.5, 125}, 600},
    {"A10G", "", {0.5, 35, 35, 70}, 600},
    {"L4", "", {0.5, 30.3, 60, 121, 242}, 300},
    {"L40S", "", {1.4, 91.6, 183, 362, 733}, 864},
    {"A100", "PCIE", {19.5, 19.5, 156, 312, 624}, 1935, 60},
    {"A100", "", {19.5, 19.5, 156, 312, 624}, 2039, 60},
    {"A100", "", {19.5, 19.5, 156, 312, 624}, 1555},
    {"H100", "PCIE", {51, 51, 378, 756, 1513}, 2000},
    {"H100", "NVL", {60, 60, 418, 835, 1671}, 3900},
    {"H100", "", {67, 67, 495, 989, 1979}, 3350},
    {"H200", "NVL", {60, 60, 418, 835, 1671}, 4800},
    {"H200", "", {67, 67, 495, 989, 1979}, 4800},
    {"GH200", "", {67, 67, 495, 989, 1979}, 4800, 120},
    {"GH200", "", {67, 67, 495, 989, 1979}, 4000},
    {"H20", "", {1, 44, 74, 148, 296}, 4000},
    {"B200", "", {37, 75, 1125, 2250, 4500, 9000}, 7700},
    {"GB200", "", {40, 80, 1250, 2500, 5000, 10000}, 8000},
    {"B300", "", {1.2, 75, 1125, 2250, 4500, 13500}, 8000},
    {"GB300", "", {1.3, 80, 1250, 2500, 5000, 15000}, 8000},
    {"RTX 3090", "", {0.6, 35.6, 35.6, 71.2}, 936},
    {"RTX 4090", "", {1.3, 82.6, 82.6, 165.2, 330.3}, 1008},
    {"RTX 5090", "", {1.6, 104.8, 104.8, 209.5, 419, 1676}, 1792},
    {"MI250X", "", {47.9, 23.9, 0, 191.5}, 1600},
    {"MI300X", "", {163.4, 163.4, 653.7, 1307, 2615}, 5300},
    {"MI325X", "", {163.4, 163.4, 653.7, 1307, 2615}, 6000},
    {"MI355X", "", {78.6, 157.3, 0, 2517, 5033, 10066}, 8000},
});
// A name with one of these words is a part of a listed device, or another device with the same number.
constexpr auto kOtherVariants = std::to_array<std::string_view>({" MIG ", " LAPTOP ", " TI ", " D "});

enum class Make : uint8_t { kNvidia, kGeForce, kAmd };

struct Architecture {
  Make make{};
  int32_t capability = 0;  // 86 for 8.6
  Rates per_clock;         // FLOPs of one multiprocessor
  double usual_mhz = 0;
};

constexpr auto kArchitectures = std::to_array<Architecture>({
    {Make::kNvidia, 70, {64, 128, 0, 1024}, 1530},
    {Make::kNvidia, 75, {4, 128, 0, 1024}, 1700},
    {Make::kNvidia, 80, {128, 128, 1024, 2048, 4096}, 1410},
    {Make::kNvidia, 86, {4, 256, 512, 1024}, 1750},
    {Make::kNvidia, 89, {4, 256, 512, 1024, 2048}, 2500},
    {Make::kNvidia, 90, {256, 256, 2048, 4096, 8192}, 1830},
    {Make::kNvidia, 100, {128, 256, 4096, 8192, 16384, 32768}, 1860},
    {Make::kNvidia, 120, {4, 256, 512, 1024, 2048, 4096}, 2600},
    {Make::kGeForce, 86, {4, 256, 256, 512}, 1750},
    {Make::kGeForce, 89, {4, 256, 256, 512, 1024}, 2500},
    {Make::kGeForce, 120, {4, 256, 256, 512, 1024, 4096}, 2500},
    {Make::kAmd, 90, {256, 128, 0, 1024}, 1700},
    {Make::kAmd, 94, {256, 256, 1024, 2048, 4096}, 2100},
    {Make::kAmd, 95, {128, 256, 0, 4096, 8192, 16384}, 2400},
});

// For "NVIDIA A100-SXM4-40GB", returns " NVIDIA A100 SXM4 40GB ".
std::string words_of(std::string_view name) {
  std::string words = " ";
  for (const unsigned char letter : name)
    words += std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : ' ';
  return words + " ";
}

bool has_words(const std::string& words, std::string_view wanted) {
  return wanted.empty() || words.find(" " + std::string(wanted) + " ") != std::string::npos;
}

bool look_up(const DeviceProperties& device, Peaks& peaks) {
  const std::string words = words_of(device.name);
  const auto* known = std::ranges::find_if(kKnownDevices, [&](const KnownDevice& each) {
    return has_words(words, each.model) && has_words(words, each.variant) &&
           static_cast<double>(device.memory_bytes) >= each.min_gigabytes * 1e9;
  });
  if (known == kKnownDevices.end() || contains_any(words, kOtherVariants)) return false;
  std::ranges::transform(known->tflops, peaks.flops.begin(), [](double tflops) { return 1000 * tflops; });
  peaks.bytes = known->gb_s;
  peaks.flops_source = peaks.bytes_source = PeakSource::kTable;
  return true;
}

void derive(const DeviceProperties& device, std::optional<double> max_clock_mhz, Peaks& peaks) {
  const Make make = peaks.generation == 0                         ? Make::kAmd
                    : has_words(words_of(device.name), "GEFORCE") ? Make::kGeForce
                                                                  : Make::kNvidia;
  const auto* known = std::ranges::find_if(kArchitectures, [&](const Architecture& each) {
    return each.make == make && each.capability == 10 * int64_t{device.compute_major} + device.compute_minor;
  });
  if (known == kArchitectures.end() || device.multiprocessors <= 0) return;
  const double gigahertz = max_clock_mhz.value_or(known->usual_mhz) / 1000;
  std::ranges::transform(known->per_clock, peaks.flops.begin(),
                         [&](double flops) { return flops * device.multiprocessors * gigahertz; });
  peaks.flops_source = PeakSource::kDerived;
}

}  // namespace

Peaks peaks_of(const DeviceProperties* device, std::optional<double> max_clock_mhz, const GivenPeaks& given) {
  constexpr int32_t kAmdWarpSize = 64;
  Peaks peaks;
  if (device != nullptr) {
    peaks.generation = device->warp_size == kAmdWarpSize ? 0 : device->compute_major;
    if (!look_up(*device, peaks)) derive(*device, max_clock_mhz, peaks);
  }
  if (given.tflops > 0)
    std::tie(peaks.given_flops, peaks.flops_source) = std::pair(1000 * given.tflops, PeakSource::kSetting);
  if (given.gb_s > 0) std::tie(peaks.bytes, peaks.bytes_source) = std::pair(given.gb_s, PeakSource::kSetting);
  return peaks;
}

}  // namespace torchprof
