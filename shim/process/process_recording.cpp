#include "shim/process/process_recording.h"

#include <pthread.h>
#include <unistd.h>

#include "collector/base/environment.h"
#include "collector/base/errno_guard.h"
#include "collector/base/host.h"
#include "collector/base/secrets.h"
#include "collector/config/earlier_run.h"
#include "collector/config/run_name.h"
#include "collector/config/spool.h"
#include "collector/schedule/leader.h"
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
bool gave_up;  // inherited by forked children, so that they do not repeat the error message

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

void describe_process(RecordingWriter& writer) {
  FileHeader& header = writer.header();
  header.run_started = startup().run.started;
  header.program_hash = hash_text(program_name(command_line(getpid())));
  header.run_by_shell = is_run_by_shell() ? 1 : 0;
  header.scheduler_job = scheduler_job();
  header.top = startup().run.top;
  header.top_birth = startup().run.top_birth;
  header.forked = startup().pid != getpid() ? 1 : 0;
  if (const auto restarts = parse_number<uint16_t>(variable("TORCHELASTIC_RESTART_COUNT")))
    header.restarts_plus_one = *restarts + 1U;
  writer.journal().append_text(Tag::kCommand, quoted_command(getpid()));
  writer.journal().append_text(Tag::kRunCommand, quoted_command(top_of_command(header)));
  for (const std::string& given : startup().settings.given)
    writer.journal().append_text(Tag::kSetting, mask_text(given));
  for (const std::string& line : startup().refused_settings) {
    writer.journal().append_text(Tag::kNotice, mask_text(line) + ". It was ignored.");
  }
  take_rank_from_environment(writer);
}

// Returned instead of an errno. Nothing is printed for it, because the report says that helpers are missing.
constexpr int kNoRoomForHelper = -2;

// Returns 0, an errno, kRunCapReached or kNoRoomForHelper.
int record_in(const std::string& folder) {
  const Settings& settings = startup().settings;
  const Run& run = startup().run;
  if (const int error = prepare_spool(run, folder)) return error;
  ControlPage& control = open_control(folder, recording_folder(run.folder));
  const DiskBudget budget(control.recorded_bytes, settings.max_run_bytes);
  const FileHeader* leader = find_leader(folder);
  if (leader != nullptr) remove_obsolete_helpers(folder, *leader, budget);
  const bool is_helper = leader != nullptr && load_acquire(leader->sealed) == Ticks{};
  std::unique_ptr<RecordingWriter> writer(new (std::nothrow)
                                              RecordingWriter({settings.step, settings.schedule.inside}));
  if (writer == nullptr) return ENOMEM;
  const DiskQuota quota{settings.max_bytes, budget, is_helper ? DiskUse::kNewHelper : DiskUse::kNewProcess};
  const int error = writer->create(folder, quota, clock_kind, origin);
  if (is_helper && (error == ENOSPC || error == kRunCapReached)) {
    store_release(control.helpers_refused, 1U);
    return kNoRoomForHelper;
  }
  if (error != 0) return error;
  // Write the link file again, in case a renderer has just found the spool empty and removed the link.
  prepare_spool(run, folder);
  describe_process(*writer);
  mark_latest(run.folder);
  recording = writer.release();
  this_controller = new ScheduleController(*recording, settings, hooks, control, leader);
  return 0;
}

// Returns an error message, or empty on success and for a failure that should not be printed.
std::string create_recording() {
  const Run& run = startup().run;
  set_earlier_run_aside(run);
  if (const int error = make_folders(recording_folder(run.folder)))
    return run.folder + ": " + error_text(error);
  std::string problem =
      run.folder + ": it is not on a local disk; set TORCHPROF_SPOOL to a folder on a local disk";
  for (const std::string& folder : spool_candidates(run)) {
    int error = record_in(folder);
    if (error == ENOENT) error = record_in(folder);  // a renderer has just removed the empty spool
    if (error == 0 || error == kNoRoomForHelper) return {};
    if (error == kRunCapReached) return folder + ": the run's recordings have reached TORCHPROF_MAX_RUN_MB";
    const bool unmappable = error == ENODEV || error == EINVAL || error == EOPNOTSUPP;
    problem = folder + ": " + (unmappable ? "its file system has no shared mappings" : error_text(error));
    if (!unmappable) break;
  }
  return problem;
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
}

void on_fork_in_parent() {
  if (ScheduleController* controller = std::exchange(locked_for_fork, nullptr)) controller->mutex().unlock();
}

// The child leaks the parent's objects, because another thread may have held their locks at the fork.
void on_fork_in_child() {
  const ErrnoGuard guard;
  if (RecordingWriter* parents = recording.exchange(nullptr)) parents->pool().file().unmap();
  this_controller = nullptr;
  this_thread_buffer = nullptr;
  opened = PTHREAD_ONCE_INIT;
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
    const std::string problem = create_recording();
    gave_up = recording == nullptr;
    if (!gave_up) return;
    if (!problem.empty()) print_message("cannot record in " + problem + ". The program runs unprofiled.");
    hooks.watch_operators(false);
  });
  return recording;
}

RecordingWriter* existing_recording() { return recording.load(std::memory_order_relaxed); }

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
