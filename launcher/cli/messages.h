// Error reporting for the commands: each failure is one line on standard error, and an exit status.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <stdexcept>

#include "collector/base/secrets.h"
#include "collector/base/text.h"
#include "collector/config/settings.h"

namespace torchprof {

// An invalid command line or setting. The exit status is 2, whereas other failures exit with 1.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The command ran, but a check that the user asked for, such as `diff --fail-over`, failed. Exit status 3.
struct GateFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Prints one line on standard error, with secrets masked and control characters escaped.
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

// Returns `settings` as overridden by the TORCHPROF_ variables. Throws UsageError if a variable is invalid.
inline Settings with_environment(Settings settings, const char* const* environment = environ) {
  const std::vector<std::string> problems = apply_environment(environment, settings);
  if (!problems.empty()) throw UsageError(problems.front());
  return settings;
}

}  // namespace torchprof
