#include "report/read/trace/trace_files.h"

#include <algorithm>

#include "collector/base/text.h"
#include "report/read/trace/unzipped_file.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

// torchtitan's traces are in TRACES/iteration_N/, or one level lower, and TRACES is in its output folder.
constexpr int kMaxFolderDepth = 4;
// Kineto writes only the devices' properties and the process groups before the events.
constexpr size_t kTraceHeadBytes = 1 << 20;

bool is_hidden_file(const fs::path& path) { return path.filename().string().starts_with('.'); }

bool has_trace_suffix(const fs::directory_entry& entry) {
  std::error_code error;
  if (!entry.is_regular_file(error) || is_hidden_file(entry.path())) return false;
  const std::string name = lower_case(entry.path().filename().string());
  // `zstd -d` keeps the compressed file next to the decompressed one.
  if (name.ends_with(".zst")) return !fs::exists(fs::path(entry.path()).replace_extension(), error);
  return name.ends_with(".json") || name.ends_with(".gz");
}

bool looks_like_trace(const fs::path& file) {
  std::string head(kTraceHeadBytes, ' ');
  try {
    head.resize(UnzippedFile(file).read(head));
  } catch (const std::runtime_error&) {
    return true;  // the reader will name the file and the fault
  }
  return head.find("\"traceEvents\"") != std::string::npos || head.find("\"ph\"") != std::string::npos;
}

bool is_torchprof_output(const fs::path& folder) {
  std::error_code error;
  return fs::is_directory(folder / "recording", error) || fs::is_directory(folder / "digests", error) ||
         (fs::exists(folder / "summary.json", error) && fs::is_directory(folder / "traces", error));
}

// Links to folders are not followed, because a link such as "latest" would give the same traces twice.
void add_nested_traces(const fs::path& folder, int depth, std::vector<fs::path>& files) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.is_directory(error)) {
      if (depth < kMaxFolderDepth && !entry.is_symlink(error) && !is_hidden_file(entry.path()) &&
          !is_torchprof_output(entry.path()))
        add_nested_traces(entry.path(), depth + 1, files);
    } else if (depth > 0 && has_trace_suffix(entry) && looks_like_trace(entry.path())) {
      files.push_back(entry.path());
    }
  }
}

}  // namespace

std::vector<fs::path> traces_in(const fs::path& folder) {
  // A report folder without a recording still has its output traces.
  if (fs::exists(folder / "summary.json") && fs::is_directory(folder / "traces"))
    return traces_in(folder / "traces");
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (has_trace_suffix(entry)) files.push_back(entry.path());
  }
  if (std::ranges::none_of(files, looks_like_trace)) {
    std::vector<fs::path> nested;
    add_nested_traces(folder, 0, nested);
    if (!nested.empty()) files = std::move(nested);
  }
  if (files.empty()) {
    throw std::runtime_error(
        folder.string() +
        " is not a run: it has no recording folder, and no .json, .json.gz or .json.zst trace");
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace torchprof
