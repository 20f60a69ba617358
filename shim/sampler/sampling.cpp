#include "shim/sampler/sampling.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "collector/base/environment.h"
#include "collector/base/errno_guard.h"
#include "shim/process/startup.h"
#include "shim/python/api.h"
#include "shim/python/epoch.h"
#include "shim/sampler/collections.h"
#include "shim/sampler/operator_site.h"
#include "shim/sampler/sampler.h"
#include "shim/sampler/system_calls.h"

namespace torchprof {
namespace {

using namespace std::chrono_literals;

constexpr size_t kStackBytes = 256 << 10;
// The program never waits longer than this for the sampler, which may be stuck on a file system.
constexpr Nanos kMaxStopTime = 2s;
constexpr int kFirstPythonThatWarns = 12;

// One for each process, and never destroyed.
struct Sampling {
  Sampler sampler;
  AllowedCalls allowed;
  char** environment = nullptr;
  std::mutex mutex;  // for starting and stopping
  bool has_ended = false;
  std::atomic<int> must_stop = 0;  // a futex
  std::atomic<pid_t> tid = 0;      // -1 until a new thread has run
};

constinit std::atomic<Sampling*> current = nullptr;
constinit std::atomic<bool> has_begun = false;
constinit std::atomic<const char*> no_samples_because = nullptr;
ClockKind clock_kind;
pthread_key_t forking_thread_key;

void* run(void* argument) {
  Sampling& sampling = *static_cast<Sampling*>(argument);
  sampling.tid = static_cast<pid_t>(syscall(SYS_gettid));
  prctl(PR_SET_NAME, "torchprof");
  use_environment_on_this_thread(sampling.environment);
  if (sampling.allowed.shorten_time_slice) shorten_time_slice();
  sampling.sampler.thread_begins(sampling.allowed.leave_descriptors && leave_descriptors());
  for (bool is_last = false; !is_last;) {
    is_last = sampling.must_stop != 0;
    const std::optional<Nanos> pause = sampling.sampler.take_round(is_last);
    if (!pause) break;
    const timespec timeout{*pause / 1s, (*pause % 1s).count()};
    syscall(SYS_futex, &sampling.must_stop, FUTEX_WAIT_PRIVATE, 0, &timeout);
  }
  sampling.sampler.thread_ends();
  return nullptr;
}

bool is_running(const Sampling& sampling) {
  const pid_t tid = sampling.tid;
  return tid < 0 || (tid > 0 && syscall(SYS_tgkill, getpid(), tid, 0) == 0);
}

void start_thread() {
  Sampling* sampling = current;
  if (sampling == nullptr) return;
  const ErrnoGuard guard;
  const std::lock_guard lock(sampling->mutex);
  if (sampling->has_ended) return;
  sampling->must_stop = 0;
  if (is_running(*sampling)) return;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  sampling->tid = -1;
  pthread_t thread{};
  // The stack also holds every library's thread-local variables, which may need the default size.
  if (pthread_create(&thread, &attributes, run, sampling) != 0 &&
      pthread_create(&thread, nullptr, run, sampling) != 0) {
    sampling->tid = 0;
    no_samples_because = "There are no Python samples, because the sampler's thread could not be started.";
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
}

// Waits until the kernel no longer counts the thread, which is later than pthread_join would return.
// Returns whether there was a thread.
bool stop_thread() {
  Sampling* sampling = current;
  if (sampling == nullptr || sampling->tid == syscall(SYS_gettid)) return false;
  const ErrnoGuard guard;
  const std::lock_guard lock(sampling->mutex);
  if (!is_running(*sampling)) return false;
  sampling->must_stop = 1;
  syscall(SYS_futex, &sampling->must_stop, FUTEX_WAKE_PRIVATE, 1);
  const Nanos deadline = system_time(CLOCK_MONOTONIC) + kMaxStopTime;
  while (is_running(*sampling) && system_time(CLOCK_MONOTONIC) < deadline) usleep(50);
  if (!is_running(*sampling)) sampling->tid = 0;
  return true;
}

// Needs the GIL. A forked child may descend from a thread whose state ends before the interpreter does.
void start_in_this_process(bool is_forked) {
  const ErrnoGuard guard;
  const AllowedCalls allowed = find_allowed_calls();
  const std::optional<Interpreter> interpreter = Interpreter::find();
  if (!allowed.read_memory) {
    no_samples_because =
        "There are no Python samples, because the kernel refuses process_vm_readv. Allow that system call in "
        "the container's seccomp profile.";
  } else if (!interpreter) {
    no_samples_because = "There are no Python samples, because torchprof does not know this build of Python.";
  } else {
    current =
        new Sampling{{*interpreter, clock_kind, startup().settings.sample_hz}, allowed, copy_environment()};
    if (!is_forked && syscall(SYS_gettid) == getpid() &&
        interpreter->is_oldest(python()->PyGILState_GetThisThreadState()))
      lasting_thread_state = python()->PyGILState_GetThisThreadState();
    operator_site_layout = &python_layout();
    start_thread();
  }
}

template <void (*kAction)()>
Reference python_function() {
  constexpr int kNoArguments = 4;
  static PyMethodDef definition{"torchprof",
                                [](PyObject*, PyObject*) {
                                  kAction();
                                  return Reference::borrowed(python()->_Py_NoneStruct).leak();
                                },
                                kNoArguments, nullptr};
  return Reference(python()->PyCFunction_NewEx(&definition, nullptr, nullptr));
}

// A pending call runs on the main thread, at its next instruction.
template <void (*kAction)()>
void after_this_call() {
  const auto action = [](void*) {
    kAction();
    return 0;
  };
  if (python()->Py_AddPendingCall(action, nullptr) != 0) kAction();
}

bool stopped_for_fork;  // accessed under the GIL

// Python counts the threads after the fork, to warn if there are several. If another thread forks, there are.
void before_fork() {
  stopped_for_fork =
      python()->minor_version >= kFirstPythonThatWarns && syscall(SYS_gettid) == getpid() && stop_thread();
}

void after_fork_in_parent() {
  if (std::exchange(stopped_for_fork, false)) after_this_call<start_thread>();
}

void after_fork_in_child() {
  stopped_for_fork = false;
  // subprocess runs these hooks too, if it has a preexec_fn. That child is about to call exec.
  const Reference caller = Reference::borrowed(python()->PyEval_GetFrame()).code_of_frame();
  if (caller.attribute("co_name").text() == "_execute_child") return;
  // A process ends when its last thread returns, and the sampler must not keep it alive.
  pthread_setspecific(forking_thread_key, &forking_thread_key);
  start_in_this_process(true);
}

// Runs for every fork, even one that Python knows nothing of.
void forget_parent() {
  const ErrnoGuard guard;
  if (Sampling* parents = current.exchange(nullptr)) parents->sampler.output().leave_to_parent();
  forget_collections();
  note_fork();
}

bool watch_forks() {
  const Python& py = *python();
  const Reference add_hooks =
      Reference::borrowed(py.PyImport_GetModuleDict()).item("posix").attribute("register_at_fork");
  const Reference arguments(py.Py_BuildValue("()"));
  const Reference hooks(py.Py_BuildValue("{sOsOsO}", "before", python_function<before_fork>().get(),
                                         "after_in_parent", python_function<after_fork_in_parent>().get(),
                                         "after_in_child", python_function<after_fork_in_child>().get()));
  return add_hooks.is_a(py.PyCFunction_Type) && arguments && hooks &&
         pthread_key_create(&forking_thread_key, [](void*) { stop_thread(); }) == 0 &&
         pthread_atfork(nullptr, nullptr, forget_parent) == 0 &&
         Reference(py.PyObject_Call(add_hooks.get(), arguments.get(), hooks.get()));
}

}  // namespace

void begin_sampling() {
  if (startup().settings.sample_hz > 0 && python()->PyEval_GetFrame() == nullptr) return;
  if (has_begun.exchange(true) || startup().settings.sample_hz == 0) return;
  const ErrnoGuard guard;
  if (!prepare_python_frames() || !watch_code(python()->PyCode_Type) || !watch_forks() ||
      python()->Py_AtExit([] { operator_site_layout = nullptr; }) != 0) {
    no_samples_because = "There are no Python samples, because torchprof does not know this build of Python.";
    return;
  }
  clock_kind = choose_clock();
  start_in_this_process(false);
  if (current != nullptr) watch_collections(clock_kind);
}

bool sampling_has_begun() { return has_begun.load(std::memory_order_relaxed); }

const char* reason_for_no_samples() { return no_samples_because; }

void end_sampling(int exit_status) {
  Sampling* sampling = current;
  if (sampling == nullptr) return;
  stop_thread();
  const std::lock_guard lock(sampling->mutex);
  sampling->has_ended = true;
  if (!is_running(*sampling)) sampling->sampler.output().seal(exit_status);
}

SamplerPause::SamplerPause() : stopped_(stop_thread()) {}

SamplerPause::~SamplerPause() {
  if (stopped_) start_thread();
}

}  // namespace torchprof
