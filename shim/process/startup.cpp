#include "shim/process/startup.h"

#include <dlfcn.h>
#include <pthread.h>

#include "collector/base/environment.h"
#include "collector/base/errno_guard.h"
#include "collector/base/host.h"

namespace torchprof {
namespace {

Startup* state;

void start() {
  const ErrnoGuard guard;
  state = new Startup{.settings = default_settings(), .pid = getpid()};
  state->refused_settings = apply_environment(environ, state->settings);
  if (!state->settings.enable) return;
  // Nothing but loading has happened since the exec. The kernel's start time is that of the earlier fork.
  state->process_started = system_time(CLOCK_MONOTONIC) - system_time(CLOCK_PROCESS_CPUTIME_ID);
  const std::vector<std::string> command = command_line(getpid());
  state->run = join_run(state->settings, command);
  state->destination = find_destination(state->settings, state->run, command, Viewpoint::kOwnCommand);
  if (state->destination && state->run.came_from_another_host) state->destination->publisher = 0;
  // A shell whose commands are separate runs passes no run to its children, and so no destination either.
  if (state->destination && !variable(kRunVariable).empty())
    set_variable(kDestinationVariable, describe_destination(*state->destination));
  fstat(STDERR_FILENO, &state->standard_error);
  Dl_info self{};
  if (dladdr(&state, &self) != 0) state->library_path = absolute_path(self.dli_fname);
}

}  // namespace

void note_fork() { state->process_started = system_time(CLOCK_MONOTONIC); }

const Startup& startup() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  return *state;
}

}  // namespace torchprof
