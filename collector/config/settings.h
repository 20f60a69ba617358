// The TORCHPROF_ settings. One table drives the parser, torchprof-run's flags, its help and the manual.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collector/config/schedule.h"

namespace torchprof {

constexpr std::string_view kSettingPrefix = "TORCHPROF_";

// With kLight, the GPU is watched without CUPTI: one CUDA event for each step, and NVML.
enum class CudaMode : uint8_t { kOff, kLight, kFull };

// The real defaults are in the settings table, so create a Settings with default_settings().
struct Settings {
  bool enable = false;
  std::string dir;
  std::string run;
  std::string spool;
  Schedule schedule;
  std::string step;  // empty for auto
  bool shapes = false;
  bool stack = false;
  bool memory = false;
  CudaMode cuda = CudaMode::kOff;
  double sample_hz = 0;
  RankSet ranks;
  uint64_t max_bytes = 0;
  uint64_t max_run_bytes = 0;
  uint64_t max_embed_bytes = 0;
  double peak_tflops = 0;  // 0 for the device's own
  double peak_gb_s = 0;
  std::string tab;
  std::string publish;  // auto, off, or the URI or path of a page
  bool quiet = false;

  // NAME=value for each setting that was given and accepted. The recording stores these for the renderer.
  std::vector<std::string> given;
};

struct Setting {
  std::string_view name;      // without the prefix
  std::string_view argument;  // the value's placeholder in --help
  std::string_view fallback;  // the default, parsed like a user's value; empty if there is none
  std::string_view meaning;
  std::string_view allowed;
  bool (*parse)(std::string_view value, Settings& settings);

  // Whether the setting's flag alone means "on".
  [[nodiscard]] bool value_is_optional() const { return argument.starts_with('['); }
};

std::span<const Setting> setting_table();
const Setting* find_setting(std::string_view name);
// Returns the setting whose name is closest to a misspelt name, or null if none is close.
const Setting* similar_setting(std::string_view name);
bool parse_boolean(std::string_view value, bool& result);

Settings default_settings();
// Applies one NAME=value, given without the prefix. Returns an error message, or empty on success.
std::string apply_setting(std::string_view assignment, Settings& settings);
// Rebuilds settings from a Settings::given list.
Settings settings_from(const std::vector<std::string>& assignments);
// Applies every TORCHPROF_ variable. Returns an error message for each variable that was rejected.
std::vector<std::string> apply_environment(const char* const* environment, Settings& settings);

}  // namespace torchprof
