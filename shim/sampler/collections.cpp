#include "shim/sampler/collections.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/python/api.h"

namespace torchprof {
namespace {

ClockKind clock_kind;
// The GIL allows one writer at a time.
constinit std::array<GarbageCollection, 2048> ring{};
constinit std::atomic<size_t> written = 0;
constinit std::atomic<size_t> taken = 0;
constinit std::atomic<pthread_t> collector = 0;
Ticks began;
[[gnu::tls_model("initial-exec")]] thread_local pid_t own_tid;

PyObject* on_collection(PyObject* /*unused*/, PyObject* arguments) {
  const Python& py = *python();
  const Reference phase = Reference::borrowed(py.PyTuple_GetItem(arguments, 0));
  if (phase.text() == "start") {
    began = read_ticks(clock_kind);
    collector.store(pthread_self(), std::memory_order_relaxed);
  } else if (collector.exchange(0, std::memory_order_relaxed) != 0 && written - taken < ring.size()) {
    const Ticks ended = read_ticks(clock_kind);
    const auto generation =
        Reference::borrowed(py.PyTuple_GetItem(arguments, 1)).item("generation").integer();
    if (own_tid == 0) own_tid = static_cast<pid_t>(syscall(SYS_gettid));
    ring[written % ring.size()] = {own_tid, static_cast<uint32_t>(generation.value_or(0)), {began, ended}};
    ++written;
  }
  return Reference::borrowed(py._Py_NoneStruct).leak();
}

// Importing gc would run Python code. Every instance of that built-in module has the interpreter's own list.
Reference list_of_callbacks() {
  const Python& py = *python();
  for (const BuiltinModule* entry = *py.PyImport_Inittab; entry->name != nullptr; ++entry) {
    if (std::string_view(entry->name) != "gc") continue;
    const Reference module(py.PyModule_New("gc"));
    if (module && py.PyModule_ExecDef(module.get(), entry->definition()) == 0)
      return module.attribute("callbacks");
  }
  return Reference();
}

}  // namespace

void watch_collections(ClockKind clock) {
  constexpr int kAnyArguments = 1;
  static PyMethodDef definition{"torchprof_time_collection", on_collection, kAnyArguments, nullptr};
  clock_kind = clock;
  const Reference callbacks = list_of_callbacks();
  const Reference callback(python()->PyCFunction_NewEx(&definition, nullptr, nullptr));
  if (callbacks && callback && python()->PyList_Append(callbacks.get(), callback.get()) != 0)
    python()->PyErr_Clear();
}

void forget_collections() {
  taken = written.load();
  collector = 0;
  own_tid = 0;
}

std::optional<GarbageCollection> next_collection() {
  if (taken == written) return std::nullopt;
  const GarbageCollection collection = ring[taken % ring.size()];
  ++taken;
  return collection;
}

bool is_collecting(uintptr_t pthread) { return collector.load(std::memory_order_relaxed) == pthread; }

}  // namespace torchprof
