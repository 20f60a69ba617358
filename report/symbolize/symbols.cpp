#include "report/symbolize/symbols.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

#include "collector/base/text.h"
#include "collector/recording/markers.h"
#include "report/io/subprocess.h"
#include "report/symbolize/copied_files.h"

namespace torchprof {
namespace {

// Much of PyTorch is in headers, and so is compiled into the program.
constexpr auto kLibraryFiles = std::to_array<std::string_view>(
    {"*/include/ATen/*", "*/include/c10/*", "*/include/torch/*", "*/include/c++/*"});
constexpr auto kLibraryFunctions =
    std::to_array<std::string_view>({"at::", "c10::", "torch::", "std::", "_start"});

constexpr std::chrono::minutes kAddr2lineTimeout(2);

struct Addr2lineResult {
  std::string output;
  std::string problem;  // if set, there is no output
};

Addr2lineResult run_addr2line(const std::string& file, const std::string& input) {
  try {
    Subprocess addr2line("addr2line", {"-afiC", "--exe=" + file},
                         {.input = input, .timeout = kAddr2lineTimeout});
    std::string output = addr2line.read(SIZE_MAX);
    const std::string problem = addr2line.finish();
    return {problem.empty() ? std::move(output) : "", problem};
  } catch (const std::system_error&) {
    return {.problem = "looking up their names needs addr2line, from binutils"};
  }
}

// Only the function's own name counts, and not its return type, template arguments or parameters. So
// "at::Tensor at::f<int>(int)" is a library function, and "at::Tensor f<int>(int)" is not.
bool is_library_function(std::string_view function) {
  std::string bare;
  int depth = 0;
  for (const char c : function) {
    depth += c == '<' ? 1 : c == '>' ? -1 : 0;
    if (depth == 0 && c == '(') break;
    if (depth == 0) bare += c;
  }
  const std::string name = bare.substr(bare.rfind(' ') + 1);
  return std::ranges::any_of(kLibraryFunctions,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// `location` is a line from addr2line, such as "main.cpp:12 (discriminator 3)", or "??:?" if it is unknown.
Frame frame_of(const std::string& program, std::string_view function, std::string_view location) {
  const size_t colon = location.rfind(':');
  const int line = parse_number<int>(split(location.substr(colon + 1), ' ').front()).value_or(0);
  Frame frame{
      .file = valid_utf8(
          line > 0 ? std::filesystem::path(location.substr(0, colon)).lexically_normal().string() : program),
      .function = valid_utf8(function),
      .line = line};
  frame.users =
      !is_library_function(function) && std::ranges::none_of(kLibraryFiles, [&](std::string_view pattern) {
        return matches_pattern(pattern, frame.file);
      });
  return frame;
}

bool is_unchanged(const std::string& file, Nanos since) {
  struct stat status {};
  return stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         std::chrono::seconds(status.st_mtim.tv_sec) + Nanos(status.st_mtim.tv_nsec) <= since;
}

// Returns addr2line's two lines for each frame of each address, innermost frame first.
std::map<uint64_t, KeptQuotes::Texts> ask_addr2line(const std::string& file,
                                                    const std::set<uint64_t>& addresses, Nanos loaded,
                                                    std::vector<std::string>& notices,
                                                    const std::string& copies) {
  // One byte before a return address is inside the call instruction, whose line is the one wanted.
  std::string input;
  for (const uint64_t address : addresses) input += fmt::format("{:#x}\n", address - 1);
  const std::string local_file = copies.empty() ? file : copy_of(copies, file).string();
  const auto [output, problem] =
      is_unchanged(local_file, copies.empty() ? loaded : Nanos::max())
          ? run_addr2line(local_file, input)
          : Addr2lineResult{.problem = "the file is not on this host, or has changed since the run"};
  if (!problem.empty())
    notices.push_back(valid_utf8(fmt::format("Calls from {} are shown as addresses: {}.", file, problem)));

  // addr2line echoes each address before its frames.
  std::map<uint64_t, KeptQuotes::Texts> answers;
  auto next = addresses.begin();
  KeptQuotes::Texts* texts = nullptr;
  for (const std::string_view line : split(output, '\n')) {
    if (line.starts_with("0x") && next != addresses.end()) {
      texts = &answers[*next++];
    } else if (texts != nullptr && !line.empty()) {
      texts->push_back(valid_utf8(line));
    }
  }
  return answers;
}

}  // namespace

Symbols look_up_symbols(const std::string& file, const std::set<uint64_t>& addresses, Nanos loaded,
                        std::vector<std::string>& notices, const std::string& copies, KeptQuotes* kept) {
  const auto place_of = [](uint64_t address) { return fmt::format("{:#x}", address); };
  std::map<uint64_t, KeptQuotes::Texts> answers;
  std::set<uint64_t> unknown;
  for (const uint64_t address : addresses) {
    const auto texts = kept != nullptr ? kept->find(valid_utf8(file), place_of(address)) : std::nullopt;
    texts ? static_cast<void>(answers[address] = *texts) : static_cast<void>(unknown.insert(address));
  }
  if (!unknown.empty()) answers.merge(ask_addr2line(file, unknown, loaded, notices, copies));
  Symbols symbols;
  for (const uint64_t address : addresses) {
    const KeptQuotes::Texts& texts = answers[address];
    if (kept != nullptr && !texts.empty()) kept->keep(valid_utf8(file), place_of(address), texts);
    std::vector<Frame>& frames = symbols[address];
    for (size_t i = 0; i + 1 < texts.size(); i += 2) {
      if (texts[i] != "??") frames.insert(frames.begin(), frame_of(file, texts[i], texts[i + 1]));
    }
    if (frames.empty()) frames = {{.file = valid_utf8(file), .function = place_of(address), .users = true}};
  }
  return symbols;
}

}  // namespace torchprof
