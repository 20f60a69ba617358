// The trial runs of `torchprof doctor`. Each trial runs in a scratch folder as a separate job that publishes
// nothing, even if the doctor was started inside a profiled job.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "launcher/cli/scratch_folder.h"

namespace torchprof {

struct Trial {
  std::filesystem::path run;  // the run's folder, which exists if anything was recorded
  std::string failure;        // how the process ended; empty for exit status 0
  std::string output;         // standard output and error together

  // Returns the value that the trial printed as "torchprof-doctor NAME=value", or an empty string.
  [[nodiscard]] std::string fact(std::string_view name) const;
  // Returns the trial's last line of other output, and how the process ended if it failed.
  [[nodiscard]] std::string explanation() const;
};

class Trials {
 public:
  Trials();

  // `name` names the run. If `library` is empty, libtorchprof.so is not preloaded.
  [[nodiscard]] Trial run(const std::string& name, const std::vector<std::string>& command,
                          const std::string& library = "") const;
  [[nodiscard]] std::string program() const { return folder_.path() / "doctor_program.py"; }
  // Keeps the scratch folder for the user to examine, and returns its path.
  std::string keep();

 private:
  ScratchFolder folder_{"torchprof-doctor"};
};

}  // namespace torchprof
