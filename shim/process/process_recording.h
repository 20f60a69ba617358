// This process's recording, its controller, and each thread's buffer. They are made at the first operator, so
// a process that runs no operator leaves no file. The child of a fork abandons its parent's and starts
// afresh.
#pragma once

#include <string_view>

#include "collector/schedule/controller.h"

namespace torchprof {

// Plain and initial-exec, so that reading it is one instruction.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local ThreadBuffer* this_thread_buffer;

// Null until the recording is open.
extern constinit std::atomic<ScheduleController*> this_controller;

// Call once, before any of the rest.
void prepare_recording(uint64_t (*autograd_thread)(), ScheduleHooks hooks);

// Null if recording is impossible, which has then been said.
RecordingWriter* open_recording();
// Null if nothing has been recorded yet.
RecordingWriter* existing_recording();

ThreadBuffer* open_thread_buffer();
inline ThreadBuffer* thread_buffer() {
  ThreadBuffer* buffer = this_thread_buffer;
  return buffer != nullptr ? buffer : open_thread_buffer();
}

// Adds a notice to the report.
void note(std::string_view notice);

}  // namespace torchprof
