#include "launcher/containers/command.h"

#include <fmt/format.h>

#include "launcher/cli/messages.h"
#include "launcher/commands/docker_report.h"
#include "launcher/commands/docker_run.h"

namespace torchprof {
namespace {

void print_help(const std::string& name) {
  fmt::print(
      "Usage: torchprof {0} run [{0}'s options] IMAGE [COMMAND...]\n"
      "       torchprof {0} report CONTAINER [PATH] [-o DIR]\n\n"
      "run     Profile a container, with no change to its image. The report is made on this host,\n"
      "        however the container ends. TORCHPROF_ variables are passed in.\n"
      "report  Fetch a run, or torch.profiler's traces, from a running or stopped container, and report on "
      "it.\n"
      "        PATH is inside the container (default: its latest run).\n"
      "        -o, --output DIR  Where to write (default: a new folder in TORCHPROF_DIR)\n",
      name);
}

bool asks_for_help(const std::string& word) { return word == "-h" || word == "--help"; }

DockerReportOptions parse_report(const Words& words) {
  constexpr std::string_view kOutput = "--output=";
  DockerReportOptions options;
  Words plain;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word == "-o" || word == "--output") {
      if (++i == words.size()) throw UsageError(word + " needs a folder");
      options.output = words[i];
    } else if (word.starts_with(kOutput)) {
      options.output = word.substr(kOutput.size());
    } else if (word.starts_with('-')) {
      throw UsageError("there is no option '" + word + "'; see torchprof docker --help");
    } else {
      plain.push_back(word);
    }
  }
  if (plain.empty() || plain.size() > 2 || plain.front().empty())
    throw UsageError(
        "give a container and at most one path, as in: torchprof docker report CONTAINER [PATH]");
  options.container = plain.front();
  if (plain.size() == 2) options.path = plain.back();
  return options;
}

}  // namespace

void container_command(const std::string& name, const Words& words) {
  const std::string verb = words.empty() ? "" : words.front();
  const Words rest(words.begin() + (words.empty() ? 0 : 1), words.end());
  if (verb == "run") {
    // To the engines, -h with a value is the host name.
    if (rest == Words{"-h"}) return print_help(name);
    const RunOptions options = parse_run_options(rest);
    if (options.help) return print_help(name);
    run_in_container(choose_engine(name), options);
  }
  if (std::ranges::any_of(words, asks_for_help)) return print_help(name);
  if (verb != "report")
    throw UsageError(fmt::format("`torchprof {0}` takes run or report; see torchprof {0} --help", name));
  const DockerReportOptions options = parse_report(rest);
  report_on_container(choose_engine(name), options);
}

}  // namespace torchprof
