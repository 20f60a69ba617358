#include "shim/process/recording_folder.h"

#include <unistd.h>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/base/secrets.h"
#include "collector/base/text.h"
#include "collector/config/earlier_run.h"
#include "collector/config/run_name.h"
#include "collector/config/spool.h"
#include "shim/process/startup.h"

namespace torchprof {
namespace {

// Each slows a job down, and is easily left set.
constexpr auto kDebugVariables = std::to_array<std::array<std::string_view, 2>>({
    {"CUDA_LAUNCH_BLOCKING", "1"},
    {"PYTORCH_NO_CUDA_MEMORY_CACHING", "1"},
    {"TORCH_DISTRIBUTED_DEBUG", "DETAIL"},
    {"TORCH_NCCL_NAN_CHECK", "1"},
    {"TRITON_INTERPRET", "1"},
});

std::string quoted_command(pid_t pid) {
  std::string line;
  for (const std::string& word : command_line(pid)) {
    const bool plain =
        !word.empty() && word.find_first_of(" \t\n'\"\\$`&|;<>()*?[]#~!{}") == std::string::npos;
    line += line.empty() ? "" : " ";
    line += plain ? "" : "'";
    for (const char c : word) line += c == '\'' ? std::string("'\\''") : std::string(1, c);
    line += plain ? "" : "'";
  }
  return mask_command(line);
}

// Returns the pid of the process that runs the command that the user typed.
pid_t top_of_command(const FileHeader& header) {
  const Run& run = startup().run;
  pid_t below = header.pid;
  for (const pid_t ancestor : header.ancestors) {
    if (ancestor == run.top) return run.top_is_launcher ? below : ancestor;
    below = ancestor;
  }
  return header.pid;
}

int create_in_spool(const std::string& folder, const CreateFile& create) {
  const Run& run = startup().run;
  if (const int error = prepare_spool(run, folder)) return error;
  if (const int error = create(folder, open_control(folder, recording_folder(run.folder)))) return error;
  // Write the link file again, in case a renderer has just found the spool empty and removed the link.
  prepare_spool(run, folder);
  mark_latest(run.folder);
  return 0;
}

}  // namespace

std::string create_in_run(const CreateFile& create) {
  const Run& run = startup().run;
  set_earlier_run_aside(run);
  if (const int error = make_folders(recording_folder(run.folder)))
    return run.folder + ": " + error_text(error);
  std::string problem =
      run.folder + ": it is not on a local disk; set TORCHPROF_SPOOL to a folder on a local disk";
  for (const std::string& folder : spool_candidates(run)) {
    int error = create_in_spool(folder, create);
    if (error == ENOENT)
      error = create_in_spool(folder, create);  // a renderer has just removed the empty spool
    if (error == 0 || error == kGiveUpSilently) return {};
    if (error == kRunCapReached) return folder + ": the run's recordings have reached TORCHPROF_MAX_RUN_MB";
    const bool unmappable = error == ENODEV || error == EINVAL || error == EOPNOTSUPP;
    problem = folder + ": " + (unmappable ? "its file system has no shared mappings" : error_text(error));
    if (!unmappable) break;
  }
  return problem;
}

void describe_process(FileHeader& header, Journal& journal) {
  header.process_started = startup().process_started;
  header.run_started = startup().run.started;
  header.program_hash = hash_text(program_name(command_line(getpid())));
  header.run_by_shell = is_run_by_shell() ? 1 : 0;
  header.scheduler_job = scheduler_job();
  header.top = startup().run.top;
  header.top_birth = startup().run.top_birth;
  header.forked = startup().pid != getpid() ? 1 : 0;
  if (const auto restarts = parse_number<uint16_t>(variable("TORCHELASTIC_RESTART_COUNT")))
    header.restarts_plus_one = *restarts + 1U;
  journal.append_text(Tag::kCommand, quoted_command(getpid()));
  journal.append_text(Tag::kRunCommand, quoted_command(top_of_command(header)));
  for (const auto& [name, value] : kDebugVariables) {
    if (lower_case(trim(variable(name))) == lower_case(value))
      journal.append_text(Tag::kDebugVariable, std::string(name).append("=").append(value));
  }
  for (const std::string_view entry : split(variable("PYTHONPATH"), ':')) {
    const auto is_installed = [](const std::string& name) { return name.ends_with(".dist-info"); };
    if (entry.starts_with('/') && std::ranges::any_of(names_in_folder(std::string(entry)), is_installed))
      journal.append_text(Tag::kPackageFolder, entry);
  }
  for (const std::string& given : startup().settings.given)
    journal.append_text(Tag::kSetting, mask_text(given));
  for (const std::string& line : startup().refused_settings) {
    journal.append_text(Tag::kNotice, mask_text(line) + ". It was ignored.");
  }
}

}  // namespace torchprof
