#include "launcher/containers/run_options.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "collector/base/host.h"
#include "launcher/cli/messages.h"

namespace torchprof {
namespace {

// The options of `docker run` and `podman run` that take no value. Every other option takes one.
constexpr std::string_view kShortSwitches = "diPqt";
constexpr auto kSwitches = std::to_array<std::string_view>({"detach",
                                                            "disable-content-trust",
                                                            "env-host",
                                                            "help",
                                                            "http-proxy",
                                                            "init",
                                                            "interactive",
                                                            "no-healthcheck",
                                                            "no-hostname",
                                                            "no-hosts",
                                                            "oom-kill-disable",
                                                            "passwd",
                                                            "privileged",
                                                            "publish-all",
                                                            "quiet",
                                                            "read-only",
                                                            "read-only-tmpfs",
                                                            "replace",
                                                            "rm",
                                                            "rmi",
                                                            "rootfs",
                                                            "sig-proxy",
                                                            "tls-verify",
                                                            "tty",
                                                            "unsetenv-all",
                                                            "use-api-socket"});

constexpr auto kProbeOptions = std::to_array<std::string_view>(
    {"arch",         "authfile", "cert-dir", "creds",         "decryption-key", "disable-content-trust",
     "env",          "env-file", "env-host", "env-merge",     "mount",          "os",
     "platform",     "pull",     "quiet",    "rootfs",        "tls-verify",     "unsetenv",
     "unsetenv-all", "variant",  "volume",   "volume-driver", "volumes-from"});

// The engine reads an --env-file twice, for the probe and for the real container. A pipe such as `<(...)`
// would be empty the second time, so this returns the path of a copy in memory.
std::string rereadable(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || (S_ISREG(status.st_mode) && path != "/dev/stdin")) return path;
  const std::string copy = "/dev/fd/" + std::to_string(memfd_create("env-file", 0));
  if (const int error = write_small_file(copy, read_small_file(path)))
    throw std::runtime_error("cannot keep a copy of " + path + ": " + error_text(error));
  return copy;
}

class Parser {
 public:
  explicit Parser(const Words& words) : words_(words) {}

  RunOptions parse() && {
    while (next_ < words_.size() && words_[next_].starts_with('-') && words_[next_] != "-") {
      const size_t first = next_;
      const std::string& word = words_[next_++];
      if (word == "--") break;
      if (!word.starts_with("--")) {
        read_short_options(word);
      } else if (read_long_option(word)) {
        continue;
      }
      for (size_t i = first; i < next_; ++i) result_.options.push_back(words_[i]);
    }
    result_.image_and_command.assign(words_.begin() + static_cast<ptrdiff_t>(next_), words_.end());
    if (result_.image_and_command.empty() && !result_.help)
      throw UsageError("give an image, as in: torchprof docker run --rm IMAGE python train.py");
    return std::move(result_);
  }

 private:
  std::string take_value(const std::string& flag) {
    if (next_ == words_.size()) throw UsageError(flag + " needs a value");
    return words_[next_++];
  }

  // Reads one word of short options, such as -it, -e A=1, -eA=1, -e=A=1 and -ite A=1.
  void read_short_options(const std::string& word) {
    const size_t position = word.find_first_not_of(kShortSwitches, 1);
    if (word.substr(0, position).find('q') != std::string::npos)
      result_.probe_options.emplace_back("--quiet");
    if (position == std::string::npos || word[position] == '=') return;
    std::string value = position + 1 == word.size() ? take_value(word) : word.substr(position + 1);
    if (position + 1 < word.size() && value.starts_with('=')) value.erase(0, 1);
    if (word[position] == 'e') result_.probe_options.push_back("--env=" + value);
    if (word[position] == 'v') result_.probe_options.push_back("--volume=" + value);
  }

  // Returns true if the option was dropped or rewritten, and so must not be passed on as it was given.
  bool read_long_option(const std::string& word) {
    const size_t equals = word.find('=');
    const std::string name = word.substr(0, equals).substr(2);
    const bool is_switch = std::ranges::count(kSwitches, name) != 0;
    std::string value = equals != std::string::npos ? word.substr(equals + 1)
                        : is_switch                 ? "true"
                                                    : take_value(word);
    result_.help |= name == "help";
    if (name == "rm") {
      const std::string lowered = lower_case(value);
      result_.remove = lowered == "true" || lowered == "t" || lowered == "1";
      return result_.remove;
    }
    const bool is_file = name == "env-file";
    if (is_file) result_.options.push_back("--env-file=" + (value = rereadable(value)));
    if (std::ranges::count(kProbeOptions, name) != 0)
      result_.probe_options.push_back("--" + name + "=" + value);
    return is_file;
  }

  const Words& words_;
  size_t next_ = 0;
  RunOptions result_;
};

}  // namespace

RunOptions parse_run_options(const Words& words) { return Parser(words).parse(); }

}  // namespace torchprof
