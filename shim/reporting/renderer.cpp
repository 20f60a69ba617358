#include "shim/reporting/renderer.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <memory>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/config/renderer_protocol.h"
#include "collector/recording/format.h"
#include "shim/os/blocked_signals.h"
#include "shim/process/startup.h"

// An embedded `torchprof` executable, for a library that is deployed alone. It is paged in only if needed.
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

// If the renderer held the program's descriptors, it would keep the program's pipes, sockets and locks open.
void drop_descriptors(bool keep_standard_error, int done_pipe) {
  int first = kDoneDescriptor;
  if (done_pipe >= 0) {
    raw_syscall(SYS_dup3, done_pipe, kDoneDescriptor, 0);
    raw_syscall(SYS_fcntl, first++, F_SETFD, 0);
  }
  if (raw_syscall(kCloseRange, first, ~0U, 0) != 0)
    for (int descriptor = first; descriptor < 1 << 16; ++descriptor) raw_syscall(SYS_close, descriptor);
  for (int descriptor = 0; descriptor < (keep_standard_error ? 2 : 3); ++descriptor) {
    raw_syscall(SYS_close, descriptor);
    raw_syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
  }
}

// Orphans go to the nearest subreaper, or else to PID 1. Python as PID 1 would never reap the renderer.
bool job_would_adopt_orphans() {
  int is_subreaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
  const Run& run = startup().run;
  return getpid() == 1 || is_subreaper != 0 ||
         (run.top == 1 && !run.top_is_launcher && is_python(command_line(1).front()));
}

void* reap(void* child) {
  waitpid(static_cast<pid_t>(reinterpret_cast<intptr_t>(child)), nullptr, __WALL);
  return nullptr;
}

// The timer survives exec. Reset SIGALRM too, because an ignored or blocked signal also survives exec.
void die_after(std::chrono::seconds lifetime) {
  const std::array<uint64_t, 4> default_action{};  // the kernel's struct sigaction
  const uint64_t signals = uint64_t{1} << (SIGALRM - 1);
  const itimerval timer{.it_value = {lifetime.count(), 0}};
  raw_syscall(SYS_rt_sigaction, SIGALRM, default_action.data(), 0, sizeof signals);
  raw_syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &signals, 0, sizeof signals);
  raw_syscall(SYS_setitimer, ITIMER_REAL, &timer);
}

}  // namespace

Renderer* Renderer::start(Options options) {
  std::unique_ptr<Renderer> self(new (std::nothrow) Renderer);
  if (self == nullptr) return nullptr;
  self->options_ = std::move(options);
  self->installed_program_ = installed_program();
  self->prepare_words();
  const BlockedSignals blocked;  // `torchprof` unblocks the signals when it starts
  job_would_adopt_orphans() ? self->start_as_child() : self->start_detached();
  if (self->pid_ <= 0) return nullptr;
  self->birth_ = process_status(self->pid_).birth;
  return self.release();
}

void Renderer::prepare_words() {
  words_ = {"torchprof"};
  words_.insert(words_.end(), options_.arguments.begin(), options_.arguments.end());
  const std::optional<Destination>& destination =
      options_.destination ? options_.destination : startup().destination;
  if (destination) words_.emplace_back(kPublishAsInherited);
  const size_t argument_count = words_.size();
  if (destination)
    words_.push_back(std::string(kDestinationVariable) + "=" + describe_destination(*destination));
  if (options_.done_pipe >= 0) words_.push_back(std::string(kDoneVariable) + "=1");
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    // The renderer takes its settings from the recording, and must load none of the job's libraries.
    const std::string_view variable = *entry;
    if (!variable.starts_with("LD_") && !variable.starts_with(kSettingPrefix) &&
        !variable.starts_with(kDestinationVariable))
      words_.emplace_back(variable);
  }
  for (size_t i = 0; i < words_.size(); ++i)
    (i < argument_count ? arguments_ : environment_).push_back(words_[i].data());
  arguments_.push_back(nullptr);
  environment_.push_back(nullptr);
}

void Renderer::start_as_child() {
  pid_ = clone(execute, stacks_[1].end(), CLONE_VM | CLONE_VFORK | SIGCHLD, this);
  pthread_t reaper{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the thread may outlive this object
  if (pid_ > 0 && pthread_create(&reaper, nullptr, reap, reinterpret_cast<void*>(intptr_t{pid_})) == 0)
    pthread_detach(reaper);
}

void Renderer::start_detached() {
  const pid_t starter = clone(detach, stacks_[0].end(), CLONE_VM | CLONE_VFORK | CLONE_FILES, this);
  if (starter > 0) waitpid(starter, nullptr, __WCLONE);
}

// The intermediate process. It may use libc, because the thread whose TLS it shares is suspended meanwhile.
int Renderer::detach(void* self) {
  auto& renderer = *static_cast<Renderer*>(self);
  renderer.uses_our_memory_ = 1;
  renderer.pid_ = clone(execute, renderer.stacks_[1].end(), CLONE_VM | CLONE_CHILD_CLEARTID | SIGCHLD, self,
                        nullptr, nullptr, &renderer.uses_our_memory_);
  return 0;
}

// The renderer before its exec. It shares TLS with a thread that may be running, so it must not call libc.
int Renderer::execute(void* self) {
  auto& renderer = *static_cast<Renderer*>(self);
  const Options& options = renderer.options_;
  drop_descriptors(options.keep_stderr, options.done_pipe);
  if (options.own_process_group) raw_syscall(SYS_setpgid, 0, 0);
  die_after(options.lifetime);
  char** arguments = renderer.arguments_.data();
  char** environment = renderer.environment_.data();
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

bool Renderer::has_ended() const { return load_acquire(uses_our_memory_) == 0 && !is_running(pid_, birth_); }

bool Renderer::is_zombie() const {
  const ProcessStatus status = process_status(pid_);
  return status.state == 'Z' && status.birth == birth_;
}

void Renderer::stop() const {
  if (!has_ended()) kill(pid_, SIGKILL);
}

}  // namespace torchprof
