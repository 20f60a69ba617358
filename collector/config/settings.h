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

// The defaults are in the table: start from default_settings().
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
  bool cuda = false;
  RankSet ranks;
  uint64_t max_bytes = 0;
  uint64_t max_run_bytes = 0;
  uint64_t max_embed_bytes = 0;
  std::string tab;
  std::string publish;  // auto, off, or the URI or path of a page
  bool quiet = false;

  // NAME=value for each setting that was given and accepted. A recording keeps these for its renderer.
  std::vector<std::string> given;
};

struct Setting {
  std::string_view name;      // without the prefix
  std::string_view argument;  // in help; empty for a boolean
  std::string_view fallback;  // parsed like a given value, unless empty
  std::string_view meaning;
  std::string_view allowed;
  bool (*parse)(std::string_view value, Settings& settings);
};

std::span<const Setting> setting_table();
const Setting* find_setting(std::string_view name);
// The setting whose name is closest to this misspelling, if any is close.
const Setting* similar_setting(std::string_view name);
bool parse_boolean(std::string_view value, bool& result);

Settings default_settings();
// Applies one NAME=value, without the prefix. Returns a line that says what is wrong, or nothing.
std::string apply_setting(std::string_view assignment, Settings& settings);
// From the `given` of other settings.
Settings settings_from(const std::vector<std::string>& assignments);
// Applies every TORCHPROF_ variable. Returns a line for each that was refused.
std::vector<std::string> apply_environment(const char* const* environment, Settings& settings);

}  // namespace torchprof
