// Owns this process's recording, its schedule controller and each thread's buffer. They are created at the
// first operator, so a process that runs no operator leaves no file. A forked child creates its own.
#pragma once

#include <string_view>

#include "collector/schedule/controller.h"

namespace torchprof {

// A plain pointer in initial-exec TLS, so that the hot path reads it without a function call.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local ThreadBuffer* this_thread_buffer;

extern constinit std::atomic<ScheduleController*> this_controller;  // null until the recording is open

// Call once, before any other function in this header.
void prepare_recording(uint64_t (*autograd_thread)(), ScheduleHooks hooks);

// Creates the recording on the first call. Returns null, after printing the reason, if that failed.
RecordingWriter* open_recording();
RecordingWriter* existing_recording();  // null if the recording has not been created
bool recording_was_refused();

ThreadBuffer* open_thread_buffer();
inline ThreadBuffer* thread_buffer() {
  ThreadBuffer* buffer = this_thread_buffer;
  return buffer != nullptr ? buffer : open_thread_buffer();
}

void add_notice(std::string_view notice);  // shown in the report

}  // namespace torchprof
