// The settings as command-line flags, which torchprof-run and `torchprof env` share.
#pragma once

#include <fmt/format.h>

#include "collector/base/text.h"
#include "collector/config/settings.h"

namespace torchprof {

inline std::string flag_of(const Setting& setting) {
  std::string flag = "--" + lower_case(setting.name);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

// The part of --help that explains the values that have a syntax of their own.
inline std::string value_syntax_help() {
  std::string text = R"(A schedule (WHEN) says when to record every event. Step times are always kept.
  auto                  the first million events, then 3 steps each time the step number doubles
  all                   the whole run
  wait=1,warmup=2,active=4,repeat=1,skip_first=0
                        by steps, as in torch.profiler.schedule; only active is required, and
                        repeat=0 repeats forever
  delay=30s,duration=5s,every=10m
                        by the clock, from the first operator; units are ms, s, m, h and d
  inside=NAME           while that range, operator or py: function runs
  last=20               the latest 20 steps, and the 5 slowest steps
  last=30s              the latest 30 seconds, and the 5 slowest steps
  manual                only between `torchprof start` and `torchprof stop`

)";
  for (const Setting* setting : {find_setting("STEP"), find_setting("RANKS"), find_setting("PUBLISH")})
    text += fmt::format("{} takes {}.\n", flag_of(*setting), setting->allowed);
  return text + "\n";
}

}  // namespace torchprof
