#include "shim/sampler/interpreter.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "collector/base/field_at.h"
#include "collector/base/processor.h"
#include "shim/python/api.h"
#include "shim/python/layout.h"

namespace torchprof {
namespace {

constexpr size_t kMaxThreads = 1000;

// The GIL begins with the switch interval, its last holder and whether it is held. A counter, two mutexes and
// two condition variables follow.
constexpr size_t kGilHolder = 8;
constexpr size_t kGilIsHeld = 16;
constexpr size_t kGilBytes = 32 + 2 * sizeof(pthread_mutex_t) + 2 * sizeof(pthread_cond_t);

// The GIL's offset in _PyRuntime changes between patch releases, so look for the state that it has now.
Address find_gil(const void* holder) {
  constexpr uint64_t kMaxInterval = 4'000'000'000;  // in microseconds
  const void* runtime = python()->_PyRuntime;
  Dl_info info{};
  void* symbol = nullptr;
  if (dladdr1(runtime, &info, &symbol, RTLD_DL_SYMENT) == 0 || symbol == nullptr) return 0;
  for (size_t at = 0; at + kGilBytes <= static_cast<const ElfW(Sym)*>(symbol)->st_size; at += 8) {
    if (field_at<const void*>(runtime, at + kGilHolder) == holder &&
        field_at<uint64_t>(runtime, at + kGilIsHeld) == 1 && field_at<uint64_t>(runtime, at) != 0 &&
        field_at<uint64_t>(runtime, at) < kMaxInterval)
      return address_of(runtime) + at;
  }
  return 0;
}

// glibc's own way to get another thread's id crashes if that thread has gone.
size_t find_tid_offset() {
  constexpr size_t kSearched = 1024;
  const auto* self = reinterpret_cast<const void*>(pthread_self());  // NOLINT(performance-no-int-to-ptr)
  const auto tid = static_cast<pid_t>(syscall(SYS_gettid));
  for (size_t at = kLeastTidOffset; at < kSearched; at += 8) {
    if (field_at<pid_t>(self, at) == tid) return at;
  }
  return 0;
}

}  // namespace

std::optional<Interpreter> Interpreter::find() {
  const void* state = python()->PyGILState_GetThisThreadState();
  if (field_at<pthread_t>(state, python_layout().thread_id) != pthread_self()) return std::nullopt;
  Interpreter found;
  found.interpreter_ = field_at<Address>(state, kThreadsInterpreter);
  found.gil_ = python()->is_free_threaded() ? 0 : find_gil(state);
  found.tid_offset_ = find_tid_offset();
  while (const auto* older = field_at<const void*>(state, kOlderThread)) state = older;
  found.oldest_thread_ = address_of(state);
  return (found.gil_ != 0 || python()->is_free_threaded()) && found.tid_offset_ != 0 ? std::optional(found)
                                                                                     : std::nullopt;
}

std::optional<std::vector<PythonThread>> Interpreter::threads(MemoryCopy& memory,
                                                              const std::vector<PythonThread>& known) const {
  std::vector<PythonThread> threads;
  Address state = oldest_thread_;
  for (size_t seen = 0; state != 0 && seen < kMaxThreads; ++seen) {
    const auto newer = memory.at<Address>(state + kNewerThread);
    if (!newer || memory.at<Address>(state + kThreadsInterpreter) != interpreter_) return std::nullopt;
    const Address pthread = memory.at<Address>(state + python_layout().thread_id).value_or(0);
    const auto same = std::ranges::find(known, state, &PythonThread::state);
    if (same != known.end() && same->pthread == pthread) {
      threads.push_back(*same);
    } else if (innermost_frame(state, memory) !=
               Address{0}) {  // until a thread runs, its state has its creator's id
      const pid_t tid = memory.at<pid_t>(pthread + tid_offset_).value_or(0);
      if (tid > 0 && std::ranges::count(threads, tid, &PythonThread::tid) == 0)
        threads.push_back({tid, state, pthread});
    }
    state = *newer;
  }
  return threads;
}

bool Interpreter::holds_gil(const PythonThread& thread, MemoryCopy& memory) const {
  constexpr int kAttached = 1;
  if (const std::optional<size_t> status = python_layout().thread_status)
    return memory.at<int>(thread.state + *status) == kAttached;
  return memory.at<Address>(gil_ + kGilHolder) == thread.state && memory.at<int>(gil_ + kGilIsHeld) == 1;
}

bool Interpreter::is_gil(Address futex) const { return gil_ != 0 && futex - gil_ < kGilBytes; }

std::optional<Address> innermost_frame(Address thread_state, MemoryCopy& memory) {
  const PythonLayout& layout = python_layout();
  const auto frame = memory.at<Address>(thread_state + layout.frame);
  // From Python 3.15, a thread always has an outermost frame that has no code.
  constexpr int kFirstWithBaseFrame = 15;
  if (layout.minor_version >= kFirstWithBaseFrame && frame &&
      memory.at<Address>(*frame + layout.caller) == Address{0})
    return 0;
  return frame && layout.then ? memory.at<Address>(*frame + *layout.then) : frame;
}

}  // namespace torchprof
