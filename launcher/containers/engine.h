// Talks to docker or podman through its own client, in words that both understand, so that the user's
// context, credentials and configuration apply. No shell is involved.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "report/io/subprocess.h"

namespace torchprof {

struct ClientOutput {
  std::string text;
  std::string failure;  // empty if all went well
};

ClientOutput ask(const std::string& engine, const Words& words, ChildStream errors = ChildStream::kLog);

struct Container {
  std::string engine;
  std::string id;
  std::string name;
  std::string host;  // as in the names of its recordings
  std::string working_folder;
  Words environment;
  std::map<std::string, std::string> mounts;  // from a path inside to one on the engine's host
  bool running = false;                       // or paused, or about to be restarted

  // Empty if unset.
  [[nodiscard]] std::string variable(std::string_view wanted) const;
  // Runs one of the container's own programs in it.
  [[nodiscard]] Words exec(const Words& command) const;
  void remove() const;
};

// `command` is "docker" or "podman". Where there is no docker, podman stands in. Throws if there is neither.
std::string choose_engine(const std::string& command);
// Throws std::runtime_error, with the engine's reason.
Container inspect_container(const std::string& engine, const std::string& name);
std::optional<Container> container_with_label(const std::string& engine, const std::string& label);

}  // namespace torchprof
