// The doctor's trial runs. They happen in a scratch folder, as a job of their own that publishes nothing,
// whatever job the doctor itself was started in.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "launcher/cli/scratch_folder.h"

namespace torchprof {

struct Trial {
  std::filesystem::path run;  // its folder, if it recorded anything
  std::string failure;        // how it ended, unless with status 0
  std::string output;         // standard output and error together

  // What program.py told by this name, or nothing.
  [[nodiscard]] std::string told(std::string_view name) const;
  // Why it failed, or else what torchprof or the loader said last.
  [[nodiscard]] std::string explanation() const;
};

class Trials {
 public:
  Trials();

  // `name` names the run. With no `library`, nothing of ours is preloaded.
  [[nodiscard]] Trial run(const std::string& name, const std::vector<std::string>& command,
                          const std::string& library = "") const;
  [[nodiscard]] std::string program() const { return folder_.path() / "doctor_program.py"; }
  // Leaves the folder for the user to look into, and returns it.
  std::string keep();

 private:
  ScratchFolder folder_{"torchprof-doctor"};
};

}  // namespace torchprof
