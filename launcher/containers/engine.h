// Drives a container engine (docker or podman) through its command-line client, so that the user's context,
// credentials and configuration apply. Only arguments that both engines accept are used, and no shell is.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "report/io/subprocess.h"

namespace torchprof {

struct ClientOutput {
  std::string text;
  std::string failure;  // empty if the client succeeded
};

ClientOutput run_client(const std::string& engine, const Words& words,
                        ChildStream errors = ChildStream::kLog);

struct Container {
  std::string engine;
  std::string id;
  std::string name;
  std::string host;  // the host name, as it appears in the file names of the container's recordings
  std::string working_folder;
  Words environment;
  std::map<std::string, std::string>
      mounts;            // from a path in the container to its source on the engine's host
  bool running = false;  // also true while paused or restarting

  // Returns the value of an environment variable, or an empty string if it is unset.
  [[nodiscard]] std::string variable(std::string_view wanted) const;
  // Returns the client's arguments for running `command` inside the container.
  [[nodiscard]] Words exec(const Words& command) const;
  void remove() const;
};

// `command` is "docker" or "podman". Falls back to podman if docker is missing, and throws if podman is too.
std::string choose_engine(const std::string& command);
// Throws std::runtime_error, with the engine's reason.
Container inspect_container(const std::string& engine, const std::string& name);
std::optional<Container> container_with_label(const std::string& engine, const std::string& label);

}  // namespace torchprof
