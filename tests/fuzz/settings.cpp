// Fuzzes the settings parser. An input has one TORCHPROF_ variable per line, without that prefix.
#include "collector/config/settings.h"

#include "collector/base/text.h"
#include "collector/recording/markers.h"
#include "tests/fuzz/target.h"

namespace torchprof {
namespace {

void use(const Settings& settings) {
  require(settings.max_bytes >= 1 << 20 && settings.max_bytes <= uint64_t{32} << 30, "MAX_MB is in range");
  require(settings.run.find('/') == std::string::npos && settings.run != "..", "RUN stays in its folder");
  const Schedule& schedule = settings.schedule;
  if (schedule.kind == ScheduleKind::kSteps) {
    const int64_t first = schedule.skip_first + schedule.wait + schedule.warmup;
    require(action_at(schedule, first) == StepAction::kRecord,
            "a step schedule records its first active step");
    require(first == 0 || action_at(schedule, first - 1) != StepAction::kRecord,
            "the previous step is not recorded");
  }
  require(schedule.delay >= Nanos() && schedule.delay + schedule.duration + schedule.every >= schedule.delay,
          "a schedule's times add up without overflow");
  const Markers markers{settings.step, schedule.inside};
  for (const std::string& name : {settings.step, schedule.inside, settings.tab})
    static_cast<void>(markers.role_of(name, SpanKind::kRange));
}

void parse(std::string_view input) {
  std::vector<std::string> variables;
  for (const std::string_view line : split(input, '\n'))
    variables.push_back(std::string(kSettingPrefix).append(line));
  std::vector<const char*> environment;
  for (const std::string& variable : variables) environment.push_back(variable.c_str());
  environment.push_back(nullptr);

  Settings settings = default_settings();
  for (const std::string& problem : apply_environment(environment.data(), settings))
    require(problem == printable(problem), "an error message is one line with no control characters");
  use(settings);

  const Settings again = settings_from(settings.given);
  require(again.given == settings.given && again.schedule.text == settings.schedule.text &&
              again.step == settings.step && again.max_bytes == settings.max_bytes,
          "the renderer gets the settings that the job had");
}

}  // namespace
}  // namespace torchprof

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  torchprof::parse({reinterpret_cast<const char*>(data), size});
  return 0;
}
