// Keeps each process group's GroupRecord up to date. A collective's range does not say which group it is in,
// so the interposers of shim/entry/process_group.cpp tell this file which backend each thread is working for.
#pragma once

#include "shim/process/process_recording.h"
#include "shim/torch/record_function_abi.h"

namespace torchprof {

void note_new_backend(const void* backend, int rank, int size, RecordingWriter& recording);
// Names the backends that this thread has made since it last named one.
void name_new_backends(const char* name, RecordingWriter& recording);

constexpr int kNoPeer = -1;
struct BackendInUse {
  const void* backend = nullptr;
  int peer = kNoPeer;  // set during a send or a receive
};
[[gnu::tls_model("initial-exec")]] constinit inline thread_local BackendInUse backend_in_use{};
// Set on gloo's own threads, which may also run callbacks that start collectives in other groups.
[[gnu::tls_model("initial-exec")]] constinit inline thread_local const void* owner_of_this_thread = nullptr;

// `with_inputs` is null unless the range's inputs can be read.
void log_group_call(OpenSpan& span, const RecordFunction* with_inputs);

}  // namespace torchprof
