#include "launcher/containers/engine.h"

#include <rapidjson/reader.h>
#include <unistd.h>

#include <utility>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/base/text.h"
#include "launcher/cli/messages.h"

namespace torchprof {
namespace {

constexpr size_t kMaxAnswerBytes = 16 << 20;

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

ClientOutput ask(const std::string& engine, const Words& words, Subprocess::Errors errors) {
  Subprocess reply(engine, words, errors);
  return {reply.read(kMaxAnswerBytes), reply.finish()};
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
  const ClientOutput answer = ask(engine, {"rm", "--force", "--volumes", id});
  if (!answer.failure.empty()) complain("cannot remove the container " + name + "; " + answer.failure);
}

std::string choose_engine(const std::string& command) {
  if (is_installed(command)) return command;
  if (is_installed("podman")) return "podman";
  throw std::runtime_error(command == "docker" ? "neither docker nor podman is on PATH"
                                               : "podman is not on PATH");
}

Container inspect_container(const std::string& engine, const std::string& name) {
  const ClientOutput answer = ask(engine, {"container", "inspect", "--", name});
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
  const ClientOutput answer = ask(engine, {"ps", "--all", "--quiet", "--no-trunc", "--filter=label=" + label});
  const std::string id = answer.text.substr(0, answer.text.find('\n'));
  if (id.empty()) return std::nullopt;
  try {
    return inspect_container(engine, id);
  } catch (const std::runtime_error&) {
    return std::nullopt;  // removed meanwhile
  }
}

}  // namespace torchprof
