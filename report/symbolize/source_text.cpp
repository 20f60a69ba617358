#include "report/symbolize/source_text.h"

#include <sys/stat.h>

#include "collector/base/secrets.h"
#include "collector/base/text.h"
#include "collector/reader/open_file.h"
#include "report/symbolize/copied_files.h"

namespace torchprof {
namespace {

constexpr off_t kMaxBytes = 4 << 20;
constexpr int kContextLines = 3;
constexpr size_t kMaxLineBytes = 240;

Nanos since_epoch(const timespec& time) { return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec); }

// ctime is compared rather than mtime, because a file that was moved into place keeps its old mtime.
bool is_quotable(const struct stat& status, Nanos run_began) {
  return S_ISREG(status.st_mode) && status.st_size <= kMaxBytes && since_epoch(status.st_ctim) <= run_began;
}

std::string read_if_quotable(const std::string& path, Nanos run_began) {
  struct stat status {};
  // Merely opening a pipe or a device can block, or have side effects.
  if (!path.starts_with('/') || stat(path.c_str(), &status) != 0 || !is_quotable(status, run_began))
    return {};
  try {
    const OpenFile file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    std::string text(static_cast<size_t>(status.st_size), '\0');
    text.resize(file.read_at(0, text.data(), text.size()));
    return fstat(file.descriptor(), &status) == 0 && is_quotable(status, run_began) ? text : std::string();
  } catch (const std::system_error&) {
    return {};
  }
}

// Python ends a line at any of \n, \r\n and \r.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
  return line;
}

std::string line_for_display(std::string_view line) {
  std::string text = valid_utf8(mask_text(line).substr(0, 2 * kMaxLineBytes));
  if (text.size() <= kMaxLineBytes) return text;
  size_t end = kMaxLineBytes;
  while ((static_cast<uint8_t>(text[end]) & 0xc0) == 0x80) --end;
  return text.substr(0, end) + "...";
}

}  // namespace

std::optional<Excerpt> SourceText::around(const std::string& file, int line) {
  if (line <= 0) return std::nullopt;
  Excerpt excerpt{.first_line = std::max(1, line - kContextLines)};
  if (auto kept = kept_.find(file, std::to_string(line)))
    return Excerpt{excerpt.first_line, std::move(*kept)};
  const auto [entry, added] = files_.try_emplace(file);
  if (const auto whole = added ? kept_.find(file, KeptQuotes::kWholeFile) : std::nullopt;
      whole && !whole->empty()) {
    entry->second = mask_literals(whole->front());
  } else if (added) {
    entry->second = mask_literals(
        copies_.empty() ? read_if_quotable(file, run_began_)
                        : read_if_quotable(std::filesystem::absolute(copy_of(copies_, file)), Nanos::max()));
  }
  std::string_view rest = entry->second;
  int number = 1;
  for (; !rest.empty() && number - line <= kContextLines; ++number) {
    const std::string_view text = take_line(rest);
    if (number >= excerpt.first_line) excerpt.lines.push_back(line_for_display(text));
  }
  if (number <= line) return std::nullopt;
  kept_.keep(file, std::to_string(line), excerpt.lines);
  return excerpt;
}

}  // namespace torchprof
