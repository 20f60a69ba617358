#include "shim/entry/process_group.h"

#include "collector/base/environment.h"
#include "shim/entry/attach.h"
#include "shim/os/symbols.h"
#include "shim/process/process_recording.h"

namespace torchprof {

void take_rank_from_environment(RecordingWriter& recording) {
  // The innermost launcher first: torchrun often runs inside a Slurm task.
  constexpr std::array<std::array<std::string_view, 2>, 6> kVariables = {{
      {"RANK", "WORLD_SIZE"},
      {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
      {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
      {"PMI_RANK", "PMI_SIZE"},
      {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
      {"PMIX_RANK", "PMIX_SIZE"},
  }};
  for (const auto& [rank_name, size_name] : kVariables) {
    const int rank = parse_number<int>(variable(rank_name)).value_or(-1);
    const int size = parse_number<int>(variable(size_name)).value_or(0);
    if (rank >= 0) return recording.set_rank(RankSource::kEnvironment, rank, size);
  }
}

// c10d::Backend::Backend(int rank, int size). Only the first call counts: subgroups number their own ranks.
#define BACKEND_CONSTRUCTOR "_ZN4c10d7BackendC2Eii"
void construct_backend(void* backend, int rank, int size) TORCHPROF_INTERPOSE(BACKEND_CONSTRUCTOR);
void construct_backend(void* backend, int rank, int size) {
  RecordingWriter* recording = attach() ? open_recording() : nullptr;
  if (recording != nullptr && rank >= 0) {
    recording->set_rank(RankSource::kProcessGroup, rank, size);
    this_controller.load()->poll();
  }
  reinterpret_cast<decltype(&construct_backend)>(hidden_definition(BACKEND_CONSTRUCTOR))(backend, rank, size);
}

}  // namespace torchprof
