#include "launcher/containers/engine.h"

#include <unistd.h>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/base/text.h"
#include "launcher/cli/messages.h"
#include "report/io/json_value.h"

namespace torchprof {
namespace {

constexpr size_t kMaxOutputBytes = 16 << 20;

bool is_installed(const std::string& program) {
  return std::ranges::any_of(split(variable("PATH"), ':'), [&](std::string_view folder) {
    return access((std::string(folder.empty() ? "." : folder) + "/" + program).c_str(), X_OK) == 0;
  });
}

}  // namespace

ClientOutput run_client(const std::string& engine, const Words& words, ChildStream errors) {
  Subprocess client(engine, words, {.errors = errors});
  return {client.read(kMaxOutputBytes), client.finish()};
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
  // LD_PRELOAD is cleared, because a preloaded library might write to the command's standard output.
  Words words = {"exec", "--env=LD_PRELOAD=", id};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

void Container::remove() const {
  const ClientOutput output = run_client(engine, {"rm", "--force", "--volumes", id});
  if (!output.failure.empty()) complain("cannot remove the container " + name + "; " + output.failure);
}

std::string choose_engine(const std::string& command) {
  if (is_installed(command)) return command;
  if (is_installed("podman")) return "podman";
  throw std::runtime_error(command == "docker" ? "neither docker nor podman is on PATH"
                                               : "podman is not on PATH");
}

Container inspect_container(const std::string& engine, const std::string& name) {
  const ClientOutput output = run_client(engine, {"container", "inspect", "--", name});
  if (!output.failure.empty())
    throw std::runtime_error("cannot find the container " + name + "; " + output.failure);
  const JsonValue containers = parse_json(output.text);
  const JsonValue& json = containers.at("0");
  const auto is = [&](std::string_view state) { return json.at("State").at(state).text == "true"; };
  Container container{.engine = engine,
                      .id = json.at("Id").text,
                      .name = std::string(base_name(json.at("Name").text)),
                      .host = file_name_part(json.at("Config/Hostname").text),
                      .working_folder = json.at("Config/WorkingDir").text,
                      .running = is("Running") || is("Paused") || is("Restarting")};
  if (container.id.empty()) throw std::runtime_error("cannot read " + engine + "'s description of " + name);
  for (const JsonValue& entry : json.at("Config/Env").children) container.environment.push_back(entry.text);
  for (const JsonValue& mount : json.at("Mounts").children)
    container.mounts[mount.at("Destination").text] = mount.at("Source").text;
  return container;
}

std::optional<Container> container_with_label(const std::string& engine, const std::string& label) {
  const ClientOutput output =
      run_client(engine, {"ps", "--all", "--quiet", "--no-trunc", "--filter=label=" + label});
  const std::string id = output.text.substr(0, output.text.find('\n'));
  if (id.empty()) return std::nullopt;
  try {
    return inspect_container(engine, id);
  } catch (const std::runtime_error&) {
    return std::nullopt;  // the container was removed after `ps` listed it
  }
}

}  // namespace torchprof
