// Where a run's report is published, and by which process. Flyte gives the location only on its entry
// process's command line, so the outermost process that sees it becomes the publisher and passes it to its
// children in the environment. The upload itself is in launcher/publish/.
#pragma once

#include <optional>

#include "collector/config/run.h"

namespace torchprof {

constexpr std::string_view kDestinationVariable = "_TORCHPROF_DESTINATION";
// Makes `torchprof report` read its destination from kDestinationVariable. The destination is not passed as
// an argument because a URI may contain a password, and any user can read a command line.
constexpr std::string_view kPublishAsInherited = "--publish=inherited";

struct Destination {
  std::string page;       // a URI or an absolute path; empty if a task's report location is unknown
  std::string sdk;        // the task's Python package: flyte or flytekit; empty outside Flyte
  std::string outputs;    // the task's output location, if `page` is the task's own report
  std::string raw_data;   // where the task stores large files, if known
  std::string program;    // a Python that can reach the object store, or a script run by that Python
  std::string libraries;  // the LD_LIBRARY_PATH that `program` was started with
  std::string run_folder;
  pid_t publisher = 0;  // the process that publishes at its exit; if 0, the last recording process does
};

enum class Viewpoint {
  kOwnCommand,  // this process is itself running the command
  kLauncher,    // this process is about to start the command, and will outlive it
};

std::optional<Destination> find_destination(const Settings& settings, const Run& run,
                                            const std::vector<std::string>& command, Viewpoint viewpoint);

// For a task of a reusable Flyte container.
Destination destination_of_task(std::string_view outputs, std::string_view raw_data, std::string_view python);

// Serialises a destination for kDestinationVariable and `torchprof report --publish`.
std::string describe_destination(const Destination& destination);
std::optional<Destination> parse_destination(std::string_view text);

bool is_python(std::string_view program);
inline bool is_uri(std::string_view location) { return !location.starts_with('/'); }

}  // namespace torchprof
