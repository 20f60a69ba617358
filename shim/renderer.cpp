#include "shim/renderer.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "collector/renderer_status.h"
#include "collector/text.h"
#include "shim/blocked_signals.h"
#include "shim/startup.h"

// A copy of `torchprof`, for a library that was deployed alone. Its pages are read only if it is needed.
extern "C" [[gnu::visibility("hidden")]] const char torchprof_program[], torchprof_program_end[];

namespace torchprof {
namespace {

constexpr int kCannotExecute = 127;
constexpr long kCloseRange = 436;  // since Linux 5.9

std::string installed_program() {
  const std::string_view folder = folder_of(startup().library_path);
  const bool installed = base_name(folder) == "lib" || base_name(folder) == "lib64";
  return installed ? std::string(folder) + "/../bin/torchprof" : "";
}

// Holding the program's descriptors would keep its pipes, sockets and locks open.
void drop_descriptors(bool keep_standard_error) {
  const int first = keep_standard_error ? 3 : 2;
  if (raw_syscall(kCloseRange, first, ~0U, 0) != 0) {
    for (int descriptor = first; descriptor < 1 << 16; ++descriptor) raw_syscall(SYS_close, descriptor);
  }
  raw_syscall(SYS_close, 0);
  raw_syscall(SYS_close, 1);
  for (int descriptor = 0; descriptor < (keep_standard_error ? 2 : 3); ++descriptor) {
    raw_syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
  }
}

// The timer survives an exec, and so would the program's choice to ignore or block its signal.
void die_after(std::chrono::seconds lifetime) {
  const std::array<uint64_t, 4> default_action{};  // the kernel's struct sigaction
  const uint64_t signals = uint64_t{1} << (SIGALRM - 1);
  const itimerval timer{.it_value = {lifetime.count(), 0}};
  raw_syscall(SYS_rt_sigaction, SIGALRM, default_action.data(), 0, sizeof signals);
  raw_syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &signals, 0, sizeof signals);
  raw_syscall(SYS_setitimer, ITIMER_REAL, &timer);
}

}  // namespace

Renderer* Renderer::start(const std::vector<std::string>& arguments, bool may_speak,
                          std::chrono::seconds lifetime) {
  auto* self = new (std::nothrow) Renderer;
  if (self == nullptr) return nullptr;
  self->installed_program_ = installed_program();
  self->may_speak_ = may_speak;
  self->lifetime_ = lifetime;
  self->parent_ = getpid();
  self->words_ = {"torchprof"};
  self->words_.insert(self->words_.end(), arguments.begin(), arguments.end());
  const std::optional<Destination>& destination = startup().destination;
  if (destination) self->words_.emplace_back(kPublishAsInherited);
  const size_t argument_count = self->words_.size();
  if (destination)
    self->words_.push_back(std::string(kDestinationVariable) + "=" + describe_destination(*destination));
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    // The renderer takes its settings from the recording, and must load none of the job's libraries.
    const std::string_view variable = *entry;
    if (!variable.starts_with("LD_") && !variable.starts_with(kSettingPrefix) &&
        !variable.starts_with(kDestinationVariable))
      self->words_.emplace_back(variable);
  }
  for (size_t i = 0; i < self->words_.size(); ++i) {
    (i < argument_count ? self->arguments_ : self->environment_).push_back(self->words_[i].data());
  }
  self->arguments_.push_back(nullptr);
  self->environment_.push_back(nullptr);

  const BlockedSignals blocked;  // `torchprof` unblocks them as it starts
  self->go_between_ = clone(go_between, self->stacks_[0].end(), CLONE_VM, self);
  if (self->go_between_ > 0) return self;
  delete self;
  return nullptr;
}

// This and execute() run on the starting thread's TLS while that thread goes on, so they call no libc.
int Renderer::go_between(void* self) {
  auto& renderer = *static_cast<Renderer*>(self);
  // It must not keep a dead job's memory alive.
  raw_syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (raw_syscall(SYS_getppid) != renderer.parent_) return 0;
  drop_descriptors(renderer.may_speak_);
  const pid_t child = clone(execute, renderer.stacks_[1].end(), CLONE_VM | CLONE_VFORK | SIGCHLD, self);
  if (child <= 0) return 0;
  renderer.renderer_ = child;
  int status = 0;
  raw_syscall(SYS_wait4, child, &status);
  raw_syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &renderer.ended_);
  renderer.status_ = status;
  return 0;
}

int Renderer::execute(void* self) {
  auto& renderer = *static_cast<Renderer*>(self);
  char** arguments = renderer.arguments_.data();
  char** environment = renderer.environment_.data();
  if (renderer.lifetime_.count() != 0) die_after(renderer.lifetime_);
  raw_syscall(SYS_execve, renderer.installed_program_.c_str(), arguments, environment);
  const long file = raw_syscall(SYS_memfd_create, "torchprof", MFD_CLOEXEC);
  for (const char* next = torchprof_program; next < torchprof_program_end;) {
    const long written = raw_syscall(SYS_write, file, next, torchprof_program_end - next);
    if (written <= 0) return kCannotExecute;
    next += written;
  }
  raw_syscall(SYS_execveat, file, "", arguments, environment, AT_EMPTY_PATH);
  return kCannotExecute;
}

bool Renderer::wait(Nanos patience) {
  const Nanos deadline = system_time(CLOCK_MONOTONIC) + patience;
  while (go_between_ != 0 && waitpid(go_between_, nullptr, WNOHANG | __WCLONE) == 0) {
    if (system_time(CLOCK_MONOTONIC) >= deadline) return false;
    usleep(2000);
  }
  go_between_ = 0;
  return true;
}

void Renderer::wait_for_start() {
  for (int waited = 0; waited < 5000 && renderer_ == 0 && !wait({}); ++waited) usleep(100);
}

void Renderer::stop() {
  wait_for_start();
  if (!wait({}) && renderer_ != 0 && status_ == -1) kill(renderer_, SIGKILL);
}

bool Renderer::crashed() const { return failed_without_a_word(status_); }

}  // namespace torchprof
