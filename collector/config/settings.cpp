#include "collector/config/settings.h"

#include <numeric>

#include "collector/base/text.h"
#include "collector/recording/markers.h"

namespace torchprof {
namespace {

constexpr std::string_view kBooleans = "1/0, true/false, yes/no or on/off";

template <bool Settings::*kField>
bool boolean(std::string_view value, Settings& settings) {
  return parse_boolean(value, settings.*kField);
}

template <std::string Settings::*kField>
bool any_text(std::string_view value, Settings& settings) {
  settings.*kField = value;
  return true;
}

// A name's id is its offset in the recording in 8-byte words, and has 32 bits.
constexpr int kMaxRecordingMegabytes = 32768;

template <uint64_t Settings::*kField, int kMin, int kMax = kMaxRecordingMegabytes>
bool megabytes(std::string_view value, Settings& settings) {
  const auto count = parse_number<double>(value);
  if (!count || !(*count >= kMin && *count <= kMax)) return false;
  settings.*kField = static_cast<uint64_t>(*count * (1 << 20));
  return true;
}

bool run_name(std::string_view value, Settings& settings) {
  if (value.find('/') != std::string_view::npos || value.size() > 200) return false;
  if (value == "." || value == ".." || value == "latest") return false;
  settings.run = value;
  return true;
}

template <auto kField, auto kParse>
bool parsed(std::string_view value, Settings& settings) {
  auto result = kParse(value);
  if (result) settings.*kField = std::move(*result);
  return result.has_value();
}

bool step_marker(std::string_view value, Settings& settings) {
  if (!is_valid_marker(value)) return false;
  settings.step = lower_case(value) == "auto" ? "" : value;
  return true;
}

// A bare word is a misspelling far more often than a file's name.
bool destination(std::string_view value, Settings& settings) {
  bool on = true;
  if (lower_case(value) == "auto" || parse_boolean(value, on)) {
    settings.publish = on ? "auto" : "off";
    return true;
  }
  if (value.find('/') == std::string_view::npos || value.ends_with("://")) return false;
  settings.publish = value;
  return true;
}

constexpr auto kTable = std::to_array<Setting>({
    {"ENABLE", "", "on", "off: do nothing at all", kBooleans, boolean<&Settings::enable>},
    {"DIR", "FOLDER", "torchprof-out", "where runs go", "a folder", any_text<&Settings::dir>},
    {"RUN", "NAME", "", "the run's name, made up by default; processes that share it share a report",
     "a folder name of up to 200 bytes, without '/' and other than 'latest'", run_name},
    {"SPOOL", "FOLDER", "", "where the mapped files live; by default DIR, if that is on a local disk",
     "a folder on a local disk", any_text<&Settings::spool>},
    {"SCHEDULE", "WHEN", "auto", "when to record in full",
     "auto, all, manual, wait=1,warmup=2,active=4[,repeat=1,skip_first=0] (active at least 1), "
     "delay=30s,duration=5s[,every=10m] (times need a unit: ms, s, m, h or d), inside=NAME, last=20 or "
     "last=30s",
     parsed<&Settings::schedule, parse_schedule>},
    {"STEP", "MARKER", "auto", "what marks a step: a range, an operator, or a py: function",
     "auto, the name of a range or operator (* allowed), or py:package.module.Class.method", step_marker},
    {"SHAPES", "", "on", "input shapes and dtypes, hence FLOPs", kBooleans, boolean<&Settings::shapes>},
    {"STACK", "", "on", "calling lines and module paths", kBooleans, boolean<&Settings::stack>},
    {"MEMORY", "", "off", "tensor allocations", kBooleans, boolean<&Settings::memory>},
    {"CUDA", "", "on", "GPU activity and NVTX ranges, where there are any", kBooleans,
     boolean<&Settings::cuda>},
    {"RANKS", "LIST", "all", "ranks that record in full; the others keep step times",
     "all, or a list such as 0,8-15", parsed<&Settings::ranks, RankSet::parse>},
    {"MAX_MB", "MB", "1024", "cap on one process's recording", "a number from 1 to 32768",
     megabytes<&Settings::max_bytes, 1>},
    {"MAX_RUN_MB", "MB", "4096", "cap on one run's recordings on one host", "a number from 1 to 100000000",
     megabytes<&Settings::max_run_bytes, 1, 100'000'000>},
    {"MAX_EMBED_MB", "MB", "50", "a larger gzipped trace is linked from the report, not embedded",
     "a number from 0 to 32768", megabytes<&Settings::max_embed_bytes, 0>},
    {"TAB", "TITLE", "Torch Profile", "the report's title, and its tab in Flyte", "any text",
     any_text<&Settings::tab>},
    {"PUBLISH", "WHERE", "auto", "auto: to Flyte, inside a Flyte task; off; or a URI",
     "auto, off, a URI such as s3://bucket/profile.html, or a path with a '/' in it", destination},
    {"QUIET", "", "off", "no closing summary on standard error", kBooleans, boolean<&Settings::quiet>},
});

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string unknown_name(std::string_view name) {
  const std::string prefix(kSettingPrefix);
  std::string line = prefix + printable(name) + " is not a setting";
  if (const Setting* near = similar_setting(name))
    line += " (is it " + prefix + std::string(near->name) + "?)";
  line += "; the settings are";
  for (const Setting& setting : kTable)
    line.append(&setting == kTable.data() ? " " : ", ").append(setting.name);
  return line;
}

}  // namespace

std::span<const Setting> setting_table() { return kTable; }

const Setting* find_setting(std::string_view name) {
  const auto* found = std::ranges::find(kTable, name, &Setting::name);
  return found == kTable.end() ? nullptr : found;
}

const Setting* similar_setting(std::string_view name) {
  const auto distance = [name](const Setting& setting) {
    return edit_distance(lower_case(name), lower_case(setting.name));
  };
  const auto* nearest = std::ranges::min_element(kTable, {}, distance);
  return distance(*nearest) <= 2 ? nearest : nullptr;
}

bool parse_boolean(std::string_view value, bool& result) {
  const std::string word = lower_case(trim(value));
  const bool on = word == "1" || word == "true" || word == "yes" || word == "on";
  if (!on && word != "0" && word != "false" && word != "no" && word != "off") return false;
  result = on;
  return true;
}

Settings default_settings() {
  Settings settings;
  for (const Setting& setting : kTable) {
    if (!setting.fallback.empty()) setting.parse(setting.fallback, settings);
  }
  return settings;
}

std::string apply_setting(std::string_view assignment, Settings& settings) {
  const size_t equals = assignment.find('=');
  const std::string_view name = assignment.substr(0, equals);
  const std::string_view value = equals == std::string_view::npos ? "" : trim(assignment.substr(equals + 1));
  if (value.empty()) return {};
  const Setting* setting = find_setting(name);
  if (setting == nullptr) return unknown_name(name);
  if (!setting->parse(value, settings)) {
    return std::string(kSettingPrefix).append(name) + " cannot be '" + printable(value) + "'; it takes " +
           std::string(setting->allowed);
  }
  settings.given.push_back(std::string(name).append("=").append(value));
  return {};
}

Settings settings_from(const std::vector<std::string>& assignments) {
  Settings settings = default_settings();
  for (const std::string& assignment : assignments) apply_setting(assignment, settings);
  return settings;
}

std::vector<std::string> apply_environment(const char* const* environment, Settings& settings) {
  std::vector<std::string> problems;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view variable = *environment;
    if (!variable.starts_with(kSettingPrefix)) continue;
    std::string problem = apply_setting(variable.substr(kSettingPrefix.size()), settings);
    if (!problem.empty()) problems.push_back(std::move(problem));
  }
  return problems;
}

}  // namespace torchprof
