#include "launcher/containers/engine.h"

#include <fcntl.h>
#include <rapidjson/document.h>
#include <rapidjson/pointer.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>
#include <utility>

#include "collector/environment.h"
#include "collector/host.h"
#include "collector/text.h"
#include "launcher/messages.h"

namespace torchprof {
namespace {

constexpr size_t kMostAnswerBytes = 16 << 20;

bool is_installed(const std::string& program) {
  return std::ranges::any_of(split(variable("PATH"), ':'), [&](std::string_view folder) {
    return access((std::string(folder.empty() ? "." : folder) + "/" + program).c_str(), X_OK) == 0;
  });
}

std::string text_of(const rapidjson::Value* value) {
  return value != nullptr && value->IsString() ? value->GetString() : "";
}

}  // namespace

Reply::Reply(const std::string& engine, Words words, Errors errors) : engine_(engine) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), engine);
  output_ = ends[0];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  if (errors == Errors::kKept) {
    errors_ = memfd_create("errors", MFD_CLOEXEC);
    posix_spawn_file_actions_adddup2(&actions, errors_, STDERR_FILENO);
  }
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  sigset_t signals;
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<char*> arguments{engine_.data()};
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const int error = posix_spawnp(&client_, engine.c_str(), &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error == 0) return;
  close(output_);
  close(errors_);
  throw std::runtime_error("cannot run " + engine + ": " + error_text(error));
}

Reply::~Reply() {
  finish();
  close(errors_);
}

std::string Reply::read(size_t bytes) {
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

std::string Reply::finish() {
  if (client_ == 0) return {};
  close(std::exchange(output_, -1));
  int status = -1;
  waitpid(std::exchange(client_, 0), &status, 0);
  if (status == 0) return {};
  std::string said(4096, '\0');
  said.resize(static_cast<size_t>(std::max<ssize_t>(0, pread(errors_, said.data(), said.size(), 0))));
  while (said.ends_with('\n') || said.ends_with('.')) said.pop_back();
  // Warnings come first.
  return said.empty() ? engine_ + " failed" : engine_ + " said: " + said.substr(said.rfind('\n') + 1);
}

Answer ask(const std::string& engine, const Words& words, Reply::Errors errors) {
  Reply reply(engine, words, errors);
  return {reply.read(kMostAnswerBytes), reply.finish()};
}

std::string Container::variable(std::string_view wanted) const {
  const std::string prefix = std::string(wanted) + "=";
  std::string value;
  for (const std::string& entry : environment) {
    if (entry.starts_with(prefix)) value = entry.substr(prefix.size());
  }
  return value;
}

Words Container::exec(const Words& command) const {
  // What the job preloads might write to standard output.
  Words words = {"exec", "--env=LD_PRELOAD=", id};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

void Container::remove() const {
  const Answer answer = ask(engine, {"rm", "--force", "--volumes", id});
  if (!answer.failure.empty()) complain("cannot remove the container " + name + "; " + answer.failure);
}

std::string choose_engine(const std::string& command) {
  if (is_installed(command)) return command;
  if (is_installed("podman")) return "podman";
  throw std::runtime_error(command == "docker" ? "neither docker nor podman is on PATH"
                                               : "podman is not on PATH");
}

Container inspect_container(const std::string& engine, const std::string& name) {
  const Answer answer = ask(engine, {"container", "inspect", "--", name});
  if (!answer.failure.empty())
    throw std::runtime_error("cannot find the container " + name + "; " + answer.failure);
  rapidjson::Document document;
  document.Parse(answer.text.c_str());
  const auto at = [&](const char* path) { return rapidjson::Pointer(path).Get(document); };
  const auto holds = [&](const char* path) { return at(path) != nullptr && at(path)->IsTrue(); };
  Container container{
      .engine = engine,
      .id = text_of(at("/0/Id")),
      .name = std::string(base_name(text_of(at("/0/Name")))),
      .host = file_name_part(text_of(at("/0/Config/Hostname"))),
      .working_folder = text_of(at("/0/Config/WorkingDir")),
      .running = holds("/0/State/Running") || holds("/0/State/Paused") || holds("/0/State/Restarting")};
  if (container.id.empty()) throw std::runtime_error("cannot read what " + engine + " says of " + name);
  if (const rapidjson::Value* entries = at("/0/Config/Env"); entries != nullptr && entries->IsArray()) {
    for (const rapidjson::Value& entry : entries->GetArray())
      container.environment.push_back(text_of(&entry));
  }
  return container;
}

std::optional<Container> container_with_label(const std::string& engine, const std::string& label) {
  const Answer answer = ask(engine, {"ps", "--all", "--quiet", "--no-trunc", "--filter=label=" + label});
  const std::string id = answer.text.substr(0, answer.text.find('\n'));
  if (id.empty()) return std::nullopt;
  try {
    return inspect_container(engine, id);
  } catch (const std::runtime_error&) {
    return std::nullopt;  // removed meanwhile
  }
}

}  // namespace torchprof
