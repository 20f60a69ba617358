#include "launcher/supervise/finish_run.h"

#include <elf.h>
#include <sys/stat.h>

#include "collector/base/host.h"
#include "collector/reader/open_file.h"
#include "collector/recording/recording_files.h"
#include "launcher/cli/messages.h"
#include "report/read/recording/run_folder.h"

namespace torchprof {
namespace {

constexpr std::chrono::minutes kFinalReportTimeout(10);

// Writes the wait status into the program's recording, since a process that crashed could not do so itself.
void record_exit_status(const RunFolder& run, const ProgramExit& program_exit) {
  const auto last =
      std::find_if(run.recordings.rbegin(), run.recordings.rend(), [&](const RecordingInfo& info) {
        return info.header.pid == program_exit.pid && info.header.ancestors[0] == getpid() &&
               field_text(info.header.host) == host_name();
      });
  if (last == run.recordings.rend()) return;
  const Ticks now = read_ticks(last->header.clock);
  if (write_header_field(last->path, offsetof(FileHeader, wait_status), &program_exit.wait_status,
                         sizeof program_exit.wait_status))
    write_header_field(last->path, offsetof(FileHeader, reaped), &now, sizeof now);
}

bool is_statically_linked(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) return false;
  const OpenFile file(path, O_RDONLY);
  Elf64_Ehdr header{};
  file.read_at(0, &header, sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return false;
  for (size_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    file.read_at(header.e_phoff + i * header.e_phentsize, &segment, sizeof segment);
    if (segment.p_type == PT_INTERP) return false;
  }
  return true;
}

std::string why_nothing_was_recorded(const std::vector<std::string>& command,
                                     const ProgramExit& program_exit) {
  const std::string path = program_path(command.front());
  const std::string_view name = base_name(path);
  struct stat file {};
  if (name == "docker" || name == "podman" || name == "kubectl" || name == "ssh" || name == "sbatch") {
    return std::string(name) + " runs the job elsewhere, so put torchprof-run in the command that it runs";
  }
  if (program_exit.wait_status == 0 &&
      (name == "srun" || name.starts_with("mpirun") || name.starts_with("mpiexec"))) {
    return "no rank ran a PyTorch operator, or the ranks ran on nodes that lack the library or this run's "
           "folder";
  }
  if (stat(path.c_str(), &file) == 0 && (file.st_mode & (S_ISUID | S_ISGID)) != 0) {
    return path + " is setuid or setgid, and so ignores LD_PRELOAD";
  }
  if (is_statically_linked(path)) return path + " is statically linked, and so ignores LD_PRELOAD";
  if (program_exit.wait_status != 0)
    return "the program failed before it ran a PyTorch operator, or the run's folder was deleted";
  return "the program ran no PyTorch operator, or it cleared LD_PRELOAD, or it links LibTorch statically, "
         "or the run's folder was deleted";
}

}  // namespace

void finish_run(const ReportCommand& report, const ProgramExit& program_exit,
                const std::vector<std::string>& command) {
  const RunFolder run = list_run(report.run_folder);
  if (!run.recordings.empty() || !run.unreadable.empty()) {
    record_exit_status(run, program_exit);
    report_in_subprocess(
        report.run_folder, [&] { return report.execute("--job-ended"); }, kFinalReportTimeout);
  } else if (!run.unseen_hosts.empty()) {
    complain("there is no report yet. " + advice_on_unseen_hosts(run));
  } else if (!is_run_folder(run.path)) {  // if the library made the folder, it has printed why it stopped
    complain("nothing was recorded: " + why_nothing_was_recorded(command, program_exit) + ".");
  }
}

}  // namespace torchprof
