#include "report/io/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <system_error>
#include <utility>

namespace torchprof {
namespace {

constexpr long kMinPauseNanos = 100'000;
constexpr long kMaxPauseNanos = 10'000'000;
constexpr off_t kMaxLogLineBytes = 4096;

[[noreturn]] void throw_cannot_run(const std::string& name, int error) {
  throw std::system_error(error, std::generic_category(), "cannot run " + name);
}

// If one of our standard streams is closed, `from` may equal `to`, and dup2 then leaves FD_CLOEXEC set.
void redirect(int from, int to) {
  if (dup2(from, to) == to) fcntl(to, F_SETFD, 0);
}

// Waits for up to `nanos`, and returns whether a SIGINT or SIGTERM was consumed.
bool take_interrupt(bool interruptible, long nanos) {
  sigset_t interrupts;
  sigemptyset(&interrupts);
  for (const int signal : {SIGINT, SIGTERM}) {
    if (interruptible) sigaddset(&interrupts, signal);
  }
  const timespec pause{0, nanos};
  return sigtimedwait(&interrupts, nullptr, &pause) > 0;
}

}  // namespace

Subprocess::Subprocess(const std::string& program, Words arguments, const SubprocessOptions& options)
    : name_(program) {
  std::vector<char*> argv{name_.data()};
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  // A successful exec closes this pipe. After a failed one, the child sends errno through it.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_cannot_run(name_, errno);
  const Descriptor exec_error{ends[0]};
  int error = 0;
  {
    const Descriptor childs_end{ends[1]};
    const auto execute = [&] {
      std::signal(SIGPIPE, SIG_DFL);
      if (options.before_exec) options.before_exec();
      execvp(argv[0], argv.data());
      error = errno;
      std::ignore = ::write(childs_end.number, &error, sizeof error);
      return 127;
    };
    start(execute, options);
  }
  if (TEMP_FAILURE_RETRY(::read(exec_error.number, &error, sizeof error)) <= 0) return;
  wait();
  throw_cannot_run(name_, error);
}

Subprocess::Subprocess(const std::function<int()>& body, const SubprocessOptions& options) {
  start(body, options);
}

Subprocess::~Subprocess() {
  if (dies_with_owner_ && child_ != 0) kill(child_, SIGKILL);
  wait();
}

void Subprocess::start(const std::function<int()>& body, const SubprocessOptions& options) {
  dies_with_owner_ = options.dies_with_owner;
  interruptible_ = options.interruptible;
  if (options.timeout) deadline_ = system_time(CLOCK_MONOTONIC) + *options.timeout;
  const std::string_view text = options.input;
  const Descriptor input{text.empty() ? open("/dev/null", O_RDONLY | O_CLOEXEC)
                                      : memfd_create("input", MFD_CLOEXEC)};
  if (!text.empty() && pwrite(input.number, text.data(), text.size(), 0) != std::ssize(text))
    throw_cannot_run(name_, errno);
  std::array<int, 2> ends{};
  if ((options.interactive ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data())
                           : pipe2(ends.data(), O_CLOEXEC)) != 0)
    throw_cannot_run(name_, errno);
  channel_.number = ends[0];
  const Descriptor childs_end{ends[1]};
  log_.number = options.log_file.empty()
                    ? memfd_create("log", MFD_CLOEXEC)
                    : open(options.log_file.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (log_.number < 0 && !options.log_file.empty()) throw_cannot_run(name_, errno);

  // An interrupt that is already pending was meant for something that ran before this child.
  while (take_interrupt(interruptible_, 0)) {
  }
  // With SIGCHLD ignored, which we may have inherited, the kernel would discard the child's exit status.
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = getpid();
  child_ = fork();
  if (child_ < 0) throw_cannot_run(name_, errno);
  if (child_ > 0) return;

  if (dies_with_owner_) prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (dies_with_owner_ && getppid() != parent) _exit(1);
  close(channel_.number);
  redirect(options.interactive ? childs_end.number : input.number, STDIN_FILENO);
  for (const auto& [stream, number] :
       {std::pair(options.output, STDOUT_FILENO), std::pair(options.errors, STDERR_FILENO)}) {
    if (stream != ChildStream::kInherited)
      redirect(stream == ChildStream::kPipe ? childs_end.number : log_.number, number);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  // An exception must not unwind into the child's copy of our caller.
  [&]() noexcept { _exit(body()); }();
}

bool Subprocess::enforce_deadline() {
  if (child_ != 0 && deadline_ && system_time(CLOCK_MONOTONIC) >= *deadline_) {
    kill(child_, SIGKILL);
    timed_out_ = true;
  }
  return timed_out_;
}

void Subprocess::write(std::string_view bytes) const {
  send(channel_.number, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

std::string Subprocess::read(size_t bytes) {
  std::string text;
  std::array<char, 64 << 10> block;
  while (text.size() < bytes && child_ != 0 && !enforce_deadline()) {
    pollfd readable{channel_.number, POLLIN, 0};
    if (deadline_ && poll(&readable, 1, kMaxPauseNanos / 1'000'000) <= 0) continue;
    const ssize_t got = TEMP_FAILURE_RETRY(
        ::read(channel_.number, block.data(), std::min(block.size(), bytes - text.size())));
    if (got <= 0) break;
    text.append(block.data(), static_cast<size_t>(got));
  }
  return text;
}

int Subprocess::wait() {
  if (child_ == 0) return status_;
  close(std::exchange(channel_.number, -1));
  const int flags = deadline_ || interruptible_ ? WNOHANG : 0;
  for (long pause = kMinPauseNanos; TEMP_FAILURE_RETRY(waitpid(child_, &status_, flags)) == 0;
       pause = std::min(2 * pause, kMaxPauseNanos)) {
    enforce_deadline();
    if (take_interrupt(interruptible_, pause)) kill(child_, SIGKILL);
  }
  child_ = 0;
  return status_;
}

std::string Subprocess::finish() {
  const int status = wait();
  if (timed_out_) return name_ + " timed out";
  if (status == 0) return {};
  const std::string line = last_log_line();
  return line.empty() ? name_ + " failed" : name_ + " said: " + line;
}

std::string Subprocess::last_log_line() const {
  struct stat status {};
  fstat(log_.number, &status);
  std::string tail(kMaxLogLineBytes, '\0');
  const ssize_t got =
      pread(log_.number, tail.data(), tail.size(), std::max<off_t>(0, status.st_size - kMaxLogLineBytes));
  tail.resize(static_cast<size_t>(std::max<ssize_t>(0, got)));
  while (tail.ends_with('\n') || tail.ends_with('.')) tail.pop_back();
  return tail.substr(tail.rfind('\n') + 1);
}

}  // namespace torchprof
