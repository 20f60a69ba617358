#include "report/model/users_code.h"

#include "collector/base/text.h"

namespace torchprof {
namespace {

constexpr std::string_view kTorchPackages = " torch functorch torchgen ";
// Standard modules that can be on an operator's stack. A user module with such a name would break PyTorch.
constexpr std::string_view kStandardModules =
    " _collections_abc _py_abc _strptime _weakrefset abc annotationlib argparse ast asyncio base64 bdb "
    "bisect bz2 cProfile codecs collections concurrent contextlib contextvars copy copyreg csv ctypes "
    "dataclasses datetime decimal dis doctest encodings enum fnmatch fractions functools genericpath glob"
    " gzip hashlib heapq http importlib inspect io json linecache logging lzma multiprocessing numbers "
    "operator os pathlib pdb pickle pkgutil posixpath pprint queue random re reprlib runpy selectors "
    "shutil signal socket socketserver ssl statistics string subprocess tarfile tempfile textwrap "
    "threading timeit tokenize traceback types typing unittest urllib uuid warnings weakref zipfile "
    "zipimport ";
// Pseudo file names of interactive code.
constexpr auto kInteractiveSources =
    std::to_array<std::string_view>({"<string>", "<stdin", "<console>", "<python-input-", "<ipython-input-",
                                     "<cell", "<command-", "<timed ", "<magic-timeit>"});

bool is_among(std::string_view words, std::string_view word) {
  return word.find(' ') == std::string_view::npos &&
         words.find(" " + std::string(word) + " ") != std::string_view::npos;
}

bool is_package_folder(std::string_view folder) {
  return folder == "site-packages" || folder == "dist-packages";
}

// Inductor's cache can be anywhere, so its files are also recognized by name: "ab/cab" + 49 hash characters.
bool is_generated(const std::vector<std::string_view>& parts) {
  const std::string_view name = parts.back();
  return name.starts_with("fx_generated_") ||
         (parts.size() > 1 && name.size() == 55 && name[0] == 'c' &&
          name.substr(1, 2) == parts[parts.size() - 2]) ||
         std::any_of(parts.begin(), parts.end() - 1,
                     [](std::string_view part) { return part.starts_with("torchinductor_"); });
}

bool is_in_library(std::string_view file, std::string_view folder) {
  if (folder.ends_with('/')) folder.remove_suffix(1);
  return !folder.empty() && file.starts_with(folder) && file.substr(folder.size()).starts_with('/') &&
         std::ranges::none_of(split(file.substr(folder.size()), '/'), is_package_folder);
}

}  // namespace

std::string package_of(std::string_view file, bool is_users) {
  const std::vector<std::string_view> parts = split(file, '/');
  if (file.empty() || parts.empty()) return {};
  for (size_t i = parts.size() - 1; i > 0; --i) {
    if (is_package_folder(parts[i - 1])) return std::string(parts[i].substr(0, parts[i].find('.')));
  }
  // pip writes a package's commands into a folder named bin.
  const bool is_command =
      parts.size() > 1 && parts.end()[-2] == "bin" && parts.back().find('.') == std::string_view::npos;
  if (is_users) return is_command ? std::string(parts.back()) : "";
  if (file.starts_with("<frozen ")) return std::string(kStandardLibrary);
  if (file.starts_with('<') || is_generated(parts)) return std::string(kGeneratedCode);
  if (!file.ends_with(".py")) return {};
  return std::ranges::count(parts, "torch") != 0 ? "torch" : std::string(kStandardLibrary);
}

std::string package_in(std::string_view file, std::span<const std::string> package_folders) {
  for (std::string_view folder : package_folders) {
    if (folder.ends_with('/')) folder.remove_suffix(1);
    if (!is_in_library(file, folder)) continue;
    // A script may lie beside the packages that it needs.
    const std::vector<std::string_view> parts = split(file.substr(folder.size() + 1), '/');
    if (parts.size() > 1) return std::string(parts.front());
  }
  return {};
}

bool is_users_file(std::string_view file, std::span<const std::string> library_folders) {
  if (file.starts_with('<'))
    return std::ranges::any_of(kInteractiveSources,
                               [&](std::string_view start) { return file.starts_with(start); });
  const std::vector<std::string_view> parts = split(file, '/');
  if (file.empty() || parts.empty() || is_generated(parts)) return false;
  if (std::ranges::any_of(library_folders,
                          [&](const std::string& folder) { return is_in_library(file, folder); }))
    return false;
  for (size_t i = parts.size() - 1; i > 0; --i) {
    if (is_package_folder(parts[i - 1])) return !is_among(kTorchPackages, parts[i]);
  }
  for (size_t i = 1; i + 1 < parts.size(); ++i) {
    if ((parts[i - 1] == "lib" || parts[i - 1] == "lib64") && parts[i].starts_with("python3.")) return false;
  }
  if (file.starts_with('/')) return true;
  std::string_view top = parts.front();
  if (top.ends_with(".py")) top.remove_suffix(3);
  return !is_among(kTorchPackages, top) && !is_among(kStandardModules, top);
}

}  // namespace torchprof
