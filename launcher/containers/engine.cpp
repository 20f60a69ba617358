#include "launcher/containers/engine.h"

#include <fcntl.h>
#include <rapidjson/reader.h>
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

// A JSON document's strings and booleans, by the keys that lead to them, such as "/State/Running". The
// elements of an array share its path.
class Description : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Description> {
 public:
  explicit Description(const std::string& json) {
    rapidjson::StringStream stream(json.c_str());
    if (rapidjson::Reader().Parse(stream, *this).IsError()) values_.clear();
  }

  Words all(const std::string& path) { return values_[path]; }
  std::string one(const std::string& path) { return values_[path].empty() ? "" : values_[path].front(); }

  bool StartObject() { return keys_.emplace_back(), true; }
  bool EndObject(unsigned /*members*/) { return keys_.pop_back(), true; }
  bool Key(const char* text, unsigned size, bool /*copy*/) { return keys_.back().assign(text, size), true; }
  bool String(const char* text, unsigned size, bool /*copy*/) { return add({text, size}); }
  bool Bool(bool value) { return add(value ? "true" : "false"); }

 private:
  bool add(std::string value) {
    std::string path;
    for (const std::string& key : keys_) path += "/" + key;
    return values_[path].push_back(std::move(value)), true;
  }

  Words keys_;
  std::map<std::string, Words> values_;
};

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
  Description said(answer.text);
  if (said.one("/Id").empty()) throw std::runtime_error("cannot read what " + engine + " says of " + name);
  const auto is = [&](const std::string& state) { return said.one("/State/" + state) == "true"; };
  const Words targets = said.all("/Mounts/Destination");
  const Words sources = said.all("/Mounts/Source");
  std::map<std::string, std::string> mounts;
  for (size_t i = 0; i < targets.size() && targets.size() == sources.size(); ++i)
    mounts[targets[i]] = sources[i];
  return {.engine = engine,
          .id = said.one("/Id"),
          .name = std::string(base_name(said.one("/Name"))),
          .host = file_name_part(said.one("/Config/Hostname")),
          .working_folder = said.one("/Config/WorkingDir"),
          .environment = said.all("/Config/Env"),
          .mounts = mounts,
          .running = is("Running") || is("Paused") || is("Restarting")};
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
