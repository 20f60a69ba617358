// Takes this process's rank from its first process group, by interposing the constructor of c10d's backends.
#include "shim/entry/attach.h"
#include "shim/os/symbols.h"
#include "shim/process/process_recording.h"

namespace torchprof {

// c10d::Backend::Backend(int rank, int size). Only the first call counts, as subgroups renumber the ranks.
#define BACKEND_CONSTRUCTOR "_ZN4c10d7BackendC2Eii"
void construct_backend(void* backend, int rank, int size) TORCHPROF_INTERPOSE(BACKEND_CONSTRUCTOR);
void construct_backend(void* backend, int rank, int size) {
  RecordingWriter* recording = attach() ? open_recording() : nullptr;
  if (recording != nullptr && rank >= 0) {
    recording->set_rank(RankSource::kProcessGroup, rank, size);
    this_controller.load()->poll();
  }
  reinterpret_cast<decltype(&construct_backend)>(original_definition(BACKEND_CONSTRUCTOR))(backend, rank,
                                                                                           size);
}

}  // namespace torchprof
