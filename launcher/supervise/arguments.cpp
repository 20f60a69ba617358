#include "launcher/supervise/arguments.h"

#include "launcher/cli/messages.h"
#include "launcher/cli/settings_help.h"

namespace torchprof {
namespace {

constexpr std::string_view kExamples = R"(Examples:
  torchprof-run python train.py
  torchprof-run --schedule wait=10,active=5 --memory on python train.py
  torchprof-run --step train_step --schedule last=20 python train.py
  torchprof-run --ranks 0 torchrun --nproc-per-node 8 train.py
)";

std::string help() {
  std::string text =
      "Usage: torchprof-run [OPTIONS] [--] COMMAND [ARGUMENTS...]\n\n"
      "Profiles a PyTorch program, Python or C++, with no change to it.\n"
      "Each option is also a variable: --max-mb 64 is TORCHPROF_MAX_MB=64.\n\n";
  for (const Setting& setting : setting_table()) {
    const std::string usage = fmt::format("{} {}", flag_of(setting), setting.argument);
    const std::string fallback =
        setting.fallback.empty() ? "" : fmt::format(" (default: {})", setting.fallback);
    text += fmt::format("  {:<23}{}{}\n", usage, setting.meaning, fallback);
  }
  return text + fmt::format("  {:<23}print this text\n  {:<23}print the version\n\n{}{}", "-h, --help",
                            "--version", value_syntax_help(), kExamples);
}

const Setting& setting_for(std::string_view flag) {
  for (const Setting& setting : setting_table()) {
    if (flag_of(setting) == flag) return setting;
  }
  const Setting* similar = similar_setting(flag.substr(std::min<size_t>(flag.size(), 2)));
  throw UsageError(fmt::format("there is no option {}{}; see torchprof-run --help", flag,
                               similar == nullptr ? "" : " (is it " + flag_of(*similar) + "?)"));
}

}  // namespace

Arguments parse_arguments(const std::vector<std::string>& words) {
  Arguments arguments;
  size_t next = 0;
  while (next < words.size() && words[next].starts_with('-')) {
    const std::string& word = words[next++];
    if (word == "--") break;
    if (word == "-h" || word == "--help") return {.message = help()};
    if (word == "--version") return {.message = "torchprof-run " TORCHPROF_VERSION "\n"};
    const size_t equals = word.find('=');
    const Setting& setting = setting_for(std::string_view(word).substr(0, equals));
    Settings scratch;
    std::string value;
    if (equals != std::string::npos) {
      value = word.substr(equals + 1);
    } else if (setting.value_is_optional()) {
      // The last word is always the program, even if it is called `true`.
      value = next + 1 < words.size() && setting.parse(words[next], scratch) ? words[next++] : "on";
    } else if (next < words.size()) {
      value = words[next++];
    } else {
      throw UsageError(fmt::format("{} needs a value: {}", word, setting.allowed));
    }
    if (!trim(value).empty() && !setting.parse(trim(value), scratch)) {
      throw UsageError(
          fmt::format("{} cannot be '{}'; it takes {}", flag_of(setting), value, setting.allowed));
    }
    arguments.settings.emplace_back(setting.name, value);
  }
  arguments.command.assign(words.begin() + static_cast<ptrdiff_t>(next), words.end());
  if (arguments.command.empty()) throw UsageError("give a command, as in: torchprof-run python train.py");
  return arguments;
}

}  // namespace torchprof
