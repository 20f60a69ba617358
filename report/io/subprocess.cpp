#include "report/io/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <utility>

#include "collector/base/host.h"

namespace torchprof {

Subprocess::Subprocess(const std::string& program, Words words, Errors errors, std::string_view input)
    : program_(program) {
  const int question =
      input.empty() ? open("/dev/null", O_RDONLY | O_CLOEXEC) : memfd_create("input", MFD_CLOEXEC);
  std::array<int, 2> ends{};
  if ((!input.empty() && pwrite(question, input.data(), input.size(), 0) != std::ssize(input)) ||
      pipe2(ends.data(), O_CLOEXEC) != 0) {
    const int error = errno;
    close(question);
    throw std::system_error(error, std::generic_category(), program);
  }
  output_ = ends[0];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, question, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  if (errors == Errors::kKept) {
    errors_ = memfd_create("errors", MFD_CLOEXEC);
    posix_spawn_file_actions_adddup2(&actions, errors_, STDERR_FILENO);
  }
  sigset_t signals;
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<char*> arguments{program_.data()};
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const int error = posix_spawnp(&child_, program.c_str(), &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(question);
  close(ends[1]);
  if (error == 0) return;
  close(output_);
  close(errors_);
  throw std::runtime_error("cannot run " + program + ": " + error_text(error));
}

Subprocess::~Subprocess() {
  finish();
  close(errors_);
}

std::string Subprocess::read(size_t bytes) {
  std::string text;
  std::array<char, 64 << 10> block;
  while (text.size() < bytes) {
    const ssize_t got = ::read(output_, block.data(), std::min(block.size(), bytes - text.size()));
    if (got > 0) {
      text.append(block.data(), static_cast<size_t>(got));
    } else if (got == 0 || errno != EINTR) {
      break;
    }
  }
  return text;
}

std::string Subprocess::finish() {
  if (child_ == 0) return {};
  close(std::exchange(output_, -1));
  int status = -1;
  waitpid(std::exchange(child_, 0), &status, 0);
  if (status == 0) return {};
  std::string said(4096, '\0');
  said.resize(static_cast<size_t>(std::max<ssize_t>(0, pread(errors_, said.data(), said.size(), 0))));
  while (said.ends_with('\n') || said.ends_with('.')) said.pop_back();
  // Warnings come first.
  return said.empty() ? program_ + " failed" : program_ + " said: " + said.substr(said.rfind('\n') + 1);
}

}  // namespace torchprof
