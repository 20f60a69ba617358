// A temporary folder that only this user can enter. The destructor removes the folder and its contents.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "collector/base/environment.h"
#include "collector/base/host.h"

namespace torchprof {

class ScratchFolder {
 public:
  // The folder's name starts with `name`. The default `parent` is TMPDIR.
  explicit ScratchFolder(const std::string& name, const std::string& parent = "") {
    const std::string temporary(variable("TMPDIR").empty() ? "/tmp" : variable("TMPDIR"));
    const std::string base = absolute_path(parent.empty() ? temporary : parent);
    std::string pattern = base + "/" + name + "-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) {
      throw std::runtime_error("cannot make a folder in " + base + ": " + error_text(errno) +
                               (parent.empty() ? "; set TMPDIR to one that can be written" : ""));
    }
    path_ = pattern;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    if (!kept_) std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void keep() { kept_ = true; }

 private:
  std::filesystem::path path_;
  bool kept_ = false;
};

}  // namespace torchprof
