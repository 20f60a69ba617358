#include <fmt/format.h>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "launcher/cli/installation.h"
#include "launcher/cli/messages.h"
#include "launcher/commands/commands.h"

namespace torchprof {
namespace {

struct Variables {
  std::filesystem::path prefix;
  std::vector<std::pair<std::string, std::string>> settings;
};

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

// Python and YAML use the same syntax for a double-quoted string of printable text.
std::string in_quotes(std::string_view text) { return '"' + escaped(text, R"("\)") + '"'; }

// A shell and a Dockerfile share the ${NAME:+...} syntax, which keeps libraries that are already preloaded.
std::string assignments(const Variables& variables, std::string_view keyword, std::string_view special) {
  std::string text = fmt::format("{} LD_PRELOAD=\"${{LD_PRELOAD:+$LD_PRELOAD:}}{}\"\n", keyword,
                                 escaped(library_in(variables.prefix), special));
  for (const auto& [name, value] : variables.settings)
    text += fmt::format("{} {}=\"{}\"\n", keyword, name, escaped(value, special));
  return text;
}

std::string for_shell(const Variables& variables) {
  std::string text;
  for (const char c : assignments(variables, "export", R"("\$`)")) {
    // An interactive bash expands ! within double quotes, and keeps a backslash before it.
    text += c == '!' ? R"("'!'")" : std::string(1, c);
  }
  return text;
}

std::string for_dockerfile(const Variables& variables) { return assignments(variables, "ENV", R"("\$)"); }

std::string for_kubernetes(const Variables& variables) {
  std::string text = "env:\n";
  const auto add = [&text](std::string_view name, const std::string& value) {
    // Kubernetes expands $(NAME), and turns $$ into $.
    std::string literal;
    for (const char c : value) literal.append(c == '$' ? 2 : 1, c);
    text += fmt::format("  - name: {}\n    value: {}\n", name, in_quotes(literal));
  };
  add("LD_PRELOAD", library_in(variables.prefix));
  for (const auto& [name, value] : variables.settings) add(name, value);
  return text;
}

std::string for_flyte(const Variables& variables) {
  std::string text = fmt::format(
      "# Flyte 2:  flyte.TaskEnvironment(..., env_vars=TORCHPROF) and @env.task(report=True)\n"
      "# flytekit: @task(environment=TORCHPROF, enable_deck=True)\n"
      "TORCHPROF = {{\n"
      "    \"LD_PRELOAD\": {},\n"
      "    # Or, on Flyte 2.5.10 and later, to have a report after a crash too:\n"
      "    # \"_F_EXEC_WRAPPER\": \"torchprof-run\",\n",
      in_quotes(library_in(variables.prefix)));
  for (const auto& [name, value] : variables.settings)
    text += fmt::format("    \"{}\": {},\n", name, in_quotes(value));
  return text + "}\n";
}

using Writer = std::string (*)(const Variables&);

Writer writer_for(const std::string& format) {
  constexpr auto kWriters =
      std::to_array<std::pair<std::string_view, Writer>>({{"shell", for_shell},
                                                          {"dockerfile", for_dockerfile},
                                                          {"kubernetes", for_kubernetes},
                                                          {"flyte", for_flyte}});
  for (const auto& [name, writer] : kWriters) {
    if (name == lower_case(format)) return writer;
  }
  throw UsageError("--format cannot be '" + format + "'; it takes shell, dockerfile, kubernetes or flyte");
}

// A Dockerfile cannot express a line break in a value, and a terminal would act on an escape sequence.
void require_printable(const std::string& what, const std::string& value) {
  if (printable(value) != value)
    throw UsageError(what + " cannot be '" + value + "' here: it must be UTF-8, with no control character");
}

std::filesystem::path chosen_prefix(const std::string& given) {
  if (!given.empty() && !given.starts_with('/'))
    throw UsageError("--prefix must be an absolute path, since the job may run in any folder");
  const std::filesystem::path prefix =
      given.empty() ? installation_prefix() : std::filesystem::path(given).lexically_normal();
  const std::string library = library_in(prefix);
  require_printable("the library's path", library);
  if (!can_preload(library)) {
    throw UsageError(
        "LD_PRELOAD cannot hold " + library +
        ", which has a space or a colon; use torchprof-run, or give --prefix a link to that installation");
  }
  if (given.empty() && access(library.c_str(), R_OK) != 0)
    throw std::runtime_error("cannot find " + library + "; see torchprof doctor");
  return prefix;
}

}  // namespace

void print_env(const EnvOptions& options) {
  const Writer write = writer_for(options.format);
  for (const auto& [name, value] : options.settings) set_variable(std::string(kSettingPrefix) + name, value);
  Variables variables{chosen_prefix(options.prefix)};
  const Settings settings = with_environment(default_settings());
  for (const std::string& assignment : settings.given) {
    const size_t equals = assignment.find('=');
    const auto& [name, value] = variables.settings.emplace_back(
        std::string(kSettingPrefix) + assignment.substr(0, equals), assignment.substr(equals + 1));
    require_printable(name, value);
  }
  std::ranges::sort(variables.settings);
  if (fputs(write(variables).c_str(), stdout) < 0 || fflush(stdout) != 0)
    throw std::runtime_error("cannot write the variables: " + error_text(errno));
}

}  // namespace torchprof
