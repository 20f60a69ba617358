#include "shim/process/process_recording.h"

#include <pthread.h>
#include <unistd.h>

#include "collector/base/environment.h"
#include "collector/base/errno_guard.h"
#include "collector/base/host.h"
#include "collector/base/secrets.h"
#include "collector/schedule/leader.h"
#include "shim/os/loader_lock.h"
#include "shim/process/recording_folder.h"
#include "shim/process/standard_error.h"
#include "shim/process/startup.h"

namespace torchprof {

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadBuffer* this_thread_buffer = nullptr;
constinit std::atomic<ScheduleController*> this_controller = nullptr;

namespace {

uint64_t (*current_autograd_thread)();
ScheduleHooks hooks;
[[gnu::tls_model("initial-exec")]] thread_local ScheduleController* locked_for_fork;
ClockKind clock_kind;
Anchor origin;
pthread_key_t thread_exit_key;
bool has_thread_exit_key;

pthread_once_t opened = PTHREAD_ONCE_INIT;
std::atomic<RecordingWriter*> recording;
std::atomic<bool> gave_up;  // inherited by forked children, so that they do not repeat the error message

// The process group's rank replaces this one later. mp.spawn sets none of these variables.
void take_rank_from_environment(RecordingWriter& recording) {
  // Ordered from the innermost launcher outwards, because torchrun often runs inside a Slurm task.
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

int record_in(const std::string& folder, ControlPage& control) {
  const Settings& settings = startup().settings;
  const DiskBudget budget(control.recorded_bytes, settings.max_run_bytes);
  const FileHeader* leader = find_leader(folder);
  if (leader != nullptr) remove_obsolete_helpers(folder, *leader, budget);
  const bool is_helper = leader != nullptr && load_acquire(leader->sealed) == Ticks{};
  std::unique_ptr<RecordingWriter> writer(new (std::nothrow)
                                              RecordingWriter({settings.step, settings.schedule.inside}));
  if (writer == nullptr) return ENOMEM;
  const DiskQuota quota{settings.max_bytes, budget, is_helper ? DiskUse::kNewHelper : DiskUse::kNewProcess};
  const int error = writer->create(folder, quota, clock_kind, origin);
  // Nothing is printed for this, because the report says that helpers are missing.
  if (is_helper && (error == ENOSPC || error == kRunCapReached)) {
    store_release(control.helpers_refused, 1U);
    return kGiveUpSilently;
  }
  if (error != 0) return error;
  describe_process(writer->header(), writer->journal());
  take_rank_from_environment(*writer);
  recording = writer.release();
  this_controller = new ScheduleController(*recording, settings, hooks, control, leader);
  return 0;
}

void on_thread_exit(void* /*unused*/) {
  if (ThreadBuffer* buffer = std::exchange(this_thread_buffer, nullptr))
    buffer->recording().leave_thread(*buffer);
}

// Switching callbacks takes a PyTorch lock. Wait for any switch to end, or the child could inherit it locked.
void before_fork() {
  ScheduleController* controller = this_controller;
  if (controller != nullptr) controller->mutex().lock();
  locked_for_fork = controller;
  library_list_mutex.lock();
}

void on_fork_in_parent() {
  library_list_mutex.unlock();
  if (ScheduleController* controller = std::exchange(locked_for_fork, nullptr)) controller->mutex().unlock();
}

// The child leaks the parent's objects, because another thread may have held their locks at the fork.
void on_fork_in_child() {
  const ErrnoGuard guard;
  library_list_mutex.unlock();
  if (RecordingWriter* parents = recording.exchange(nullptr)) parents->pool().file().unmap();
  this_controller = nullptr;
  this_thread_buffer = nullptr;
  opened = PTHREAD_ONCE_INIT;
  note_fork();
}

}  // namespace

void prepare_recording(uint64_t (*autograd_thread)(), ScheduleHooks given) {
  hooks = given;
  current_autograd_thread = autograd_thread;
  clock_kind = choose_clock();
  origin = take_anchor(clock_kind);
  has_thread_exit_key = pthread_key_create(&thread_exit_key, on_thread_exit) == 0;
  pthread_atfork(before_fork, on_fork_in_parent, on_fork_in_child);
}

RecordingWriter* open_recording() {
  pthread_once(&opened, [] {
    const ErrnoGuard guard;
    if (gave_up) return;
    const std::string problem = create_in_run(record_in);
    gave_up = recording == nullptr;
    if (!gave_up) return;
    if (!problem.empty()) print_message("cannot record in " + problem + ". The program runs unprofiled.");
    hooks.watch_operators(false);
  });
  return recording;
}

RecordingWriter* existing_recording() { return recording.load(std::memory_order_acquire); }

bool recording_was_refused() { return gave_up; }

ThreadBuffer* open_thread_buffer() {
  RecordingWriter* writer = open_recording();
  if (writer == nullptr) return nullptr;
  const ErrnoGuard guard;
  this_thread_buffer = writer->enter_thread(static_cast<uint32_t>(current_autograd_thread()));
  if (this_thread_buffer == nullptr) {
    count_lost(writer->pool());
  } else if (has_thread_exit_key) {
    pthread_setspecific(thread_exit_key, this_thread_buffer);
  }
  return this_thread_buffer;
}

void add_notice(std::string_view notice) {
  const ErrnoGuard guard;
  if (RecordingWriter* writer = open_recording())
    writer->journal().append_text(Tag::kNotice, mask_text(notice));
}

}  // namespace torchprof
