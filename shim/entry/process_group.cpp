// Interposes a few functions of c10d, to learn this process's rank, and the process group of each collective.
#include "collector/base/errno_guard.h"
#include "collector/base/field_at.h"
#include "shim/entry/attach.h"
#include "shim/os/hidden_result.h"
#include "shim/os/symbols.h"
#include "shim/spans/process_groups.h"

#define BACKEND_CONSTRUCTOR "_ZN4c10d7BackendC2Eii"
#define SET_GROUP_NAME(string) "_ZN4c10d12ProcessGroup12setGroupNameERK" string
#define NEW_STRING "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
#define OLD_STRING "Ss"
#define GET_BACKEND "_ZN4c10d12ProcessGroup10getBackendEN3c1010DeviceTypeE"
#define GLOO_RUN_LOOP "_ZN4c10d16ProcessGroupGloo7runLoopEi"
#define GLOO_MESSAGE(verb) "_ZN4c10d16ProcessGroupGloo4" verb "ERSt6vectorIN2at6TensorESaIS3_EEii"

namespace torchprof {
namespace {

template <auto kOurs>
auto* original(const char* symbol) {
  static constinit std::atomic<decltype(kOurs)> found = nullptr;
  if (found == nullptr) {
    const ErrnoGuard guard;
    found = reinterpret_cast<decltype(kOurs)>(original_definition(symbol));
  }
  return found.load();
}

// In both ABIs, a std::string starts with a pointer to its characters.
void note_group_name(const void* string) {
  const ErrnoGuard guard;
  if (RecordingWriter* recording = existing_recording())
    name_new_backends(field_at<const char*>(string, 0), *recording);
}

using Message = HiddenResult(void* backend, void* tensors, int peer, int tag);

HiddenResult pass_message(Message* function, void* backend, void* tensors, int peer, int tag) {
  return HiddenResult([&](void* result) {
    backend_in_use = {backend, peer};
    call_into(result, function, backend, tensors, peer, tag);
    backend_in_use.peer = kNoPeer;
  });
}

}  // namespace

// Only the first backend gives the process its rank, because subgroups renumber the ranks.
void construct_backend(void* backend, int rank, int size) TORCHPROF_INTERPOSE(BACKEND_CONSTRUCTOR);
void construct_backend(void* backend, int rank, int size) {
  RecordingWriter* recording = attach() ? open_recording() : nullptr;
  if (recording != nullptr && rank >= 0) {
    const ErrnoGuard guard;
    recording->set_rank(RankSource::kProcessGroup, rank, size);
    note_new_backend(backend, rank, size, *recording);
    this_controller.load()->poll();
  }
  original<construct_backend>(BACKEND_CONSTRUCTOR)(backend, rank, size);
}

void set_group_name(void* group, const void* name) TORCHPROF_INTERPOSE(SET_GROUP_NAME(NEW_STRING));
void set_group_name(void* group, const void* name) {
  note_group_name(name);
  original<set_group_name>(SET_GROUP_NAME(NEW_STRING))(group, name);
}

void set_old_group_name(void* group, const void* name) TORCHPROF_INTERPOSE(SET_GROUP_NAME(OLD_STRING));
void set_old_group_name(void* group, const void* name) {
  note_group_name(name);
  original<set_old_group_name>(SET_GROUP_NAME(OLD_STRING))(group, name);
}

// Each of c10d's operators asks its group for the backend just before it starts the collective.
HiddenResult get_backend(void* group, int8_t device) TORCHPROF_INTERPOSE(GET_BACKEND);
HiddenResult get_backend(void* group, int8_t device) {
  return HiddenResult([&](void* result) {
    call_into(result, original<get_backend>(GET_BACKEND), group, device);
    backend_in_use = {field_at<const void*>(result, 0)};
  });
}

// gloo opens a collective's range on one of the backend's own threads.
void run_gloo_thread(void* backend, int index) TORCHPROF_INTERPOSE(GLOO_RUN_LOOP);
void run_gloo_thread(void* backend, int index) {
  owner_of_this_thread = backend;
  original<run_gloo_thread>(GLOO_RUN_LOOP)(backend, index);
}

HiddenResult gloo_send(void* backend, void* tensors, int peer, int tag)
    TORCHPROF_INTERPOSE(GLOO_MESSAGE("send"));
HiddenResult gloo_send(void* backend, void* tensors, int peer, int tag) {
  return pass_message(original<gloo_send>(GLOO_MESSAGE("send")), backend, tensors, peer, tag);
}

HiddenResult gloo_recv(void* backend, void* tensors, int peer, int tag)
    TORCHPROF_INTERPOSE(GLOO_MESSAGE("recv"));
HiddenResult gloo_recv(void* backend, void* tensors, int peer, int tag) {
  return pass_message(original<gloo_recv>(GLOO_MESSAGE("recv")), backend, tensors, peer, tag);
}

}  // namespace torchprof
