// A file that appears whole or not at all: it is written under a hidden name and then renamed.
#pragma once

#include <filesystem>

#include "collector/host.h"
#include "collector/open_file.h"

namespace torchprof {

class DraftFile {
 public:
  // The draft goes in `workshop`, by default beside the target. Its name is the same each time, so the next
  // renderer replaces what a killed one left.
  explicit DraftFile(std::filesystem::path target, const std::filesystem::path& workshop = {})
      : target_(std::move(target)),
        draft_((workshop.empty() ? target_.parent_path() : workshop) /
               ("." + target_.filename().string() + "." + host_name() + ".draft")),
        file_(draft_, O_WRONLY | O_CREAT | O_TRUNC) {}
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile() { unlink(draft_.c_str()); }

  void append(std::string_view bytes) const { file_.append(bytes); }
  void publish() const {
    if (rename(draft_.c_str(), target_.c_str()) != 0) {
      throw std::system_error(errno, std::generic_category(), target_.string());
    }
  }

 private:
  std::filesystem::path target_;
  std::filesystem::path draft_;
  OpenFile file_;
};

}  // namespace torchprof
