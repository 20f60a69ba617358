// A new folder that only this user can enter, removed with all in it when done.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "collector/base/environment.h"
#include "collector/base/host.h"

namespace torchprof {

class ScratchFolder {
 public:
  // Its name starts with `name`. With no `parent`, it is in TMPDIR.
  explicit ScratchFolder(const std::string& name, const std::string& parent = "") {
    const std::string temporary(variable("TMPDIR").empty() ? "/tmp" : variable("TMPDIR"));
    const std::string home = absolute_path(parent.empty() ? temporary : parent);
    std::string pattern = home + "/" + name + "-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) {
      throw std::runtime_error("cannot make a folder in " + home + ": " + error_text(errno) +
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
