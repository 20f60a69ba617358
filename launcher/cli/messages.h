// How the commands fail: with one line on standard error.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <stdexcept>

#include "collector/base/secrets.h"
#include "collector/base/text.h"
#include "collector/config/settings.h"

namespace torchprof {

// The user asked for something that makes no sense: exit status 2, where any other failure has 1.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The command worked, and its answer is no: exit status 3.
struct GateFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void complain(std::string_view line) {
  fputs(("torchprof: " + printable(mask_text(line)) + "\n").c_str(), stderr);
}

// Runs `command`, prints any error that it throws, and returns the exit status.
template <typename Command>
int status_of(Command command) {
  try {
    if constexpr (std::is_void_v<decltype(command())>) {
      command();
      return 0;
    } else {
      return command();
    }
  } catch (const UsageError& error) {
    complain(error.what());
    return 2;
  } catch (const GateFailure& failure) {
    complain(failure.what());
    return 3;
  } catch (const std::bad_alloc&) {
    complain("out of memory");
    return 1;
  } catch (const std::exception& error) {
    complain(error.what());
    return 1;
  }
}

// `settings`, overridden by the environment.
inline Settings with_environment(Settings settings) {
  const std::vector<std::string> problems = apply_environment(environ, settings);
  if (!problems.empty()) throw UsageError(problems.front());
  return settings;
}

}  // namespace torchprof
