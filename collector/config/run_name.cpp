#include "collector/config/run_name.h"

#include <unistd.h>

#include <optional>

#include "collector/base/clock.h"
#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/base/secrets.h"
#include "collector/base/text.h"

namespace torchprof {
namespace {

using Words = std::span<const std::string>;

bool is_over_one(std::string_view count) { return parse_number<int>(count).value_or(1) > 1; }

std::string short_hash(const std::string& text) { return hexadecimal(hash_text(text)).substr(0, 8); }

std::optional<RunName> open_mpi_name() {
  if (!is_over_one(variable("OMPI_COMM_WORLD_SIZE"))) return std::nullopt;
  // The namespace derives from mpirun's host and pid, so it can repeat. The key, if present, is random.
  const std::string job(variable("PMIX_NAMESPACE"));
  const std::string key(variable("OMPI_MCA_orte_precondition_transports"));
  if (job.empty() && key.empty()) return std::nullopt;
  return RunName{"mpi-" + short_hash(job + " " + key), !key.empty()};
}

// MPICH gives ranks no job id, so use mpiexec's address, from the command line of each node's Hydra proxy.
std::optional<RunName> mpich_name() {
  constexpr size_t kMaxAncestors = 8;
  if (!is_over_one(variable("PMI_SIZE"))) return std::nullopt;
  for (const pid_t ancestor : ancestors(kMaxAncestors)) {
    const std::vector<std::string> command = command_line(ancestor);
    if (base_name(command.front()) != "hydra_pmi_proxy") continue;
    const std::string address(flag_value(command, {"--control-port"}));
    if (!address.empty()) return RunName{"mpi-" + short_hash(address)};
  }
  return std::nullopt;
}

std::optional<RunName> slurm_name() {
  const std::string job(variable("SLURM_JOB_ID"));
  const std::string step(variable("SLURM_STEP_ID"));
  // A Slurm step with one task, or with a terminal, may be a shell that runs many unrelated commands.
  const bool many_tasks = is_over_one(variable("SLURM_STEP_NUM_TASKS"));
  if (job.empty() || step.empty() || !many_tasks || !variable("SLURM_PTY_PORT").empty()) return std::nullopt;
  const std::string restart(variable("SLURM_RESTART_COUNT"));
  return RunName{file_name_part("slurm-" + job + "." + step + (restart.empty() ? "" : "-restart" + restart)),
                 true};
}

// MPI is tried before Slurm: inside an allocation, mpirun starts its remote ranks with srun but its local
// ranks directly, so only the MPI job is common to all ranks.
std::optional<RunName> scheduler_name() {
  for (const auto find : {open_mpi_name, mpich_name, slurm_name}) {
    if (std::optional<RunName> name = find()) return name;
  }
  return std::nullopt;
}

bool is_uuid(std::string_view id) { return id.size() == 36 && std::ranges::count(id, '-') == 4; }

// torchrun sets its run id only in its workers' environment, after the run has been named. The torchrun
// process itself therefore reads the id from its command line.
std::optional<RunName> torchrun_name(Words command) {
  if (const std::string id(variable("TORCHELASTIC_RUN_ID")); is_uuid(id))
    return RunName{file_name_part("torchrun-" + id)};
  const auto torchrun = std::ranges::find_if(command, [](const std::string& word) {
    return base_name(word) == "torchrun" || word == "torch.distributed.run" ||
           word == "torch.distributed.launch";
  });
  if (torchrun == command.end()) return std::nullopt;
  const auto script =
      std::find_if(torchrun, command.end(), [](const std::string& word) { return word.ends_with(".py"); });
  const auto option = [flags = Words(torchrun, script)](Spellings spellings, std::string_view name) {
    const std::string_view value = flag_value(flags, spellings);
    return std::string(value.empty() ? variable(name) : value);
  };
  const std::string id = option({"--rdzv-id", "--rdzv_id"}, "PET_RDZV_ID");
  if (is_uuid(id)) return RunName{file_name_part("torchrun-" + id)};
  const std::string nodes = option({"--nnodes"}, "PET_NNODES");
  if (!is_over_one(nodes.substr(nodes.rfind(':') + 1))) return std::nullopt;
  // Users often pick an id such as "1", or none, so add the rendezvous address to separate concurrent jobs.
  std::string endpoint = option({"--rdzv-endpoint", "--rdzv_endpoint"}, "PET_RDZV_ENDPOINT");
  if (endpoint.empty()) {
    const std::string port = option({"--master-port", "--master_port"}, "PET_MASTER_PORT");
    endpoint = option({"--master-addr", "--master_addr"}, "PET_MASTER_ADDR") + ":" + port;
  }
  return RunName{
      file_name_part("torchrun-" + (id.empty() ? "" : id.substr(0, 100) + "-") + short_hash(endpoint))};
}

RunName generated_name(const std::vector<std::string>& command) {
  const Nanos now = system_time(CLOCK_REALTIME);
  // Add a salt, because containers that share a folder often have the same pid and start in the same second.
  const std::string salt =
      hexadecimal(hash_text(host_name(), static_cast<uint64_t>(now.count()))).substr(0, 4);
  return {date_for_name(now) + "-" + program_name(mask_words(command)) + "-" + std::to_string(getpid()) +
              "-" + salt,
          true};
}

}  // namespace

std::string program_name(const std::vector<std::string>& command) {
  std::string_view name = base_name(command.front());
  for (size_t i = command.size() - 1; i > 0; --i) {
    if (command[i].ends_with(".py") || command[i].ends_with(".sh")) {
      name = base_name(command[i]);
      name.remove_suffix(3);
    } else if (i == 2 && command[1] == "-m") {
      name = command[i];
    }
  }
  return file_name_part(std::string(name.substr(0, 40)));
}

RunName name_run(const Settings& settings, const std::vector<std::string>& command) {
  if (!settings.run.empty()) return {settings.run};
  std::optional<RunName> name = scheduler_name();
  if (!name) name = torchrun_name(command);
  return name ? *name : generated_name(command);
}

uint64_t scheduler_job() {
  const std::optional<RunName> name = scheduler_name();
  return name && name->unique ? hash_text(name->text) : 0;
}

}  // namespace torchprof
