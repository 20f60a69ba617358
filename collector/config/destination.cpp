#include "collector/config/destination.h"

#include <unistd.h>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/base/text.h"

namespace torchprof {
namespace {

using Words = std::span<const std::string>;

struct Runtime {
  std::string_view sdk;
  std::array<std::string_view, 3> entry_points;
  Spellings outputs;
  Spellings raw_data;
  Spellings required;  // a flag that distinguishes Flyte's command from an unrelated one with similar words
  std::string_view page;
};

constexpr auto kRuntimes = std::to_array<Runtime>({
    {"flyte",
     {"a0", "clustered"},
     {"--outputs-path", "-o"},
     {"--raw-data-path", "-r"},
     {"--version", "-v"},
     "report.html"},
    {"flytekit",
     {"pyflyte-execute", "pyflyte-fast-execute", "pyflyte-map-execute"},
     {"--output-prefix"},
     {"--raw-output-data-prefix"},
     {"--resolver"},
     "deck.html"},
});

constexpr char kSeparator = '\x1f';
constexpr std::array kTextFields = {&Destination::page,      &Destination::sdk,     &Destination::outputs,
                                    &Destination::raw_data,  &Destination::program, &Destination::libraries,
                                    &Destination::run_folder};

// Makes a path absolute now, since the program may chdir. Returns empty for an unexpanded {{template}}.
std::string location_of(std::string_view given) {
  constexpr std::string_view kFile = "file://";
  if (given.starts_with(kFile)) given.remove_prefix(kFile.size());
  if (given.empty() || given.starts_with("{{")) return {};
  return given.find("://") == std::string_view::npos ? absolute_path(std::string(given)) : std::string(given);
}

// A legacy map task computes its output folder inside Python. Its command line has only the folder that all
// subtasks share, which must not be used.
bool is_legacy_map_task(Words words) {
  return flag_value(words, {"--resolver"}).ends_with(".MapTaskResolver");
}

std::optional<Destination> flyte_task(Words command) {
  for (size_t i = 0; i < command.size(); ++i) {
    const std::string_view name = base_name(command[i]);
    for (const Runtime& runtime : kRuntimes) {
      if (name.empty() || std::ranges::count(runtime.entry_points, name) == 0) continue;
      const Words flags = command.subspan(i + 1);
      const std::string_view outputs = flag_value(flags, runtime.outputs);
      if (outputs.empty() || flag_value(flags, runtime.required).empty()) continue;
      Destination task{.sdk = std::string(runtime.sdk),
                       .outputs = is_legacy_map_task(flags) ? "" : location_of(outputs),
                       .raw_data = location_of(flag_value(flags, runtime.raw_data)),
                       .program = command[is_python(command[0]) ? 0 : i]};
      if (!task.outputs.empty()) task.page = path_in(task.outputs, runtime.page);
      return task;
    }
  }
  return std::nullopt;
}

void redirect(Destination& destination, std::string_view given) {
  const std::string location = location_of(given);
  const std::string name = lower_case(base_name(given));
  const bool is_page = name.ends_with(".html") || name.ends_with(".htm");
  const std::string page =
      is_page ? location : path_in(location, destination.sdk == "flytekit" ? "deck.html" : "report.html");
  if (page != destination.page) destination.outputs = destination.raw_data = "";
  destination.page = page;
}

}  // namespace

std::optional<Destination> find_destination(const Settings& settings, const Run& run,
                                            const std::vector<std::string>& command, Viewpoint viewpoint) {
  if (settings.publish == "off") return std::nullopt;
  std::optional<Destination> inherited = parse_destination(variable(kDestinationVariable));
  if (inherited && inherited->run_folder != run.folder) inherited.reset();
  // Only Python or the launcher can publish, since a wrapping shell or init may skip exit handlers.
  const bool launching = viewpoint == Viewpoint::kLauncher;
  std::optional<Destination> found = launching || is_python(command[0]) ? flyte_task(command) : std::nullopt;
  const bool in_task = found.has_value();
  if (settings.publish != "auto") {
    if (!found) found = Destination{.program = command[0]};
    redirect(*found, settings.publish);
  }
  if (!found) return inherited;
  if (found->program.find('/') != std::string::npos) found->program = absolute_path(found->program);
  if (inherited && inherited->sdk.empty() && is_python(found->program)) inherited->program = found->program;
  if (inherited && (!in_task || (inherited->sdk == found->sdk && inherited->page == found->page)))
    return inherited;
  found->libraries = variable("LD_LIBRARY_PATH");
  found->run_folder = run.folder;
  found->publisher = in_task || launching ? getpid() : 0;
  return found;
}

Destination destination_of_task(std::string_view outputs, std::string_view raw_data,
                                std::string_view python) {
  const Runtime& flyte = kRuntimes.front();
  return {.page = path_in(location_of(outputs), flyte.page),
          .sdk = std::string(flyte.sdk),
          .outputs = location_of(outputs),
          .raw_data = location_of(raw_data),
          .program = std::string(python),
          .libraries = std::string(variable("LD_LIBRARY_PATH"))};
}

std::string describe_destination(const Destination& destination) {
  std::string text = std::to_string(destination.publisher);
  for (const auto field : kTextFields) text.append(1, kSeparator).append(destination.*field);
  return text;
}

std::optional<Destination> parse_destination(std::string_view text) {
  const std::vector<std::string_view> fields = split(text, kSeparator);
  if (fields.size() != kTextFields.size() + 1) return std::nullopt;
  Destination destination{.publisher = parse_number<pid_t>(fields[0]).value_or(0)};
  for (size_t i = 0; i < kTextFields.size(); ++i) destination.*kTextFields[i] = fields[i + 1];
  return destination;
}

bool is_python(std::string_view program) {
  return base_name(program).starts_with("python") || base_name(program).starts_with("pypy");
}

}  // namespace torchprof
