// Where a run's page is published, and by whom. Flyte names the place only on its entry process's command
// line, so the outermost process that has it becomes the publisher and hands it down in the environment.
// Nothing here touches the store: `torchprof` does that (launcher/publish/).
#pragma once

#include <optional>

#include "collector/config/run.h"

namespace torchprof {

constexpr std::string_view kDestinationVariable = "_TORCHPROF_DESTINATION";
// Has `torchprof report` read that variable. A URI may hold a password, and all users can read a command
// line.
constexpr std::string_view kPublishAsInherited = "--publish=inherited";

struct Destination {
  std::string page;       // a URI or an absolute path; empty for a task whose report has no known place
  std::string sdk;        // the task's Python package: flyte or flytekit; empty outside Flyte
  std::string outputs;    // the task's outputs, if the page is its report
  std::string raw_data;   // where that task keeps large files, if known
  std::string program;    // a Python that can reach the store, or a script that it runs
  std::string libraries;  // the LD_LIBRARY_PATH that it was started with
  std::string run_folder;
  pid_t publisher = 0;  // publishes as it ends, whether it recorded or not; 0 leaves it to the last recorder
};

enum class Viewpoint {
  kOwnCommand,  // this process is running the command
  kLauncher,    // it is about to start the command, and will outlive it
};

std::optional<Destination> find_destination(const Settings& settings, const Run& run,
                                            const std::vector<std::string>& command, Viewpoint viewpoint);

// As kDestinationVariable and `torchprof report --publish` take it.
std::string describe_destination(const Destination& destination);
std::optional<Destination> parse_destination(std::string_view text);

bool is_python(std::string_view program);
inline bool is_uri(std::string_view place) { return !place.starts_with('/'); }

}  // namespace torchprof
