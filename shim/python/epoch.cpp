#include "shim/python/epoch.h"

#include "shim/python/layout.h"

namespace torchprof {

constinit std::atomic<uint64_t> python_epoch = 0;

namespace {

using Destructor = void(PyObject*);
Destructor* free_code;

void free_watched_code(PyObject* code) {
  begin_python_epoch();
  free_code(code);
}

}  // namespace

// Replaces tp_dealloc: code watchers need Python 3.12, and weak references would need the GIL per function.
bool watch_code(const void* code_type) {
  constexpr int kDestructorSlot = 52;
  constexpr size_t kDestructor = 48;
  auto& destructor = *reinterpret_cast<Destructor**>(static_cast<char*>(const_cast<void*>(code_type)) +
                                                     in_object(kDestructor));
  if (free_code != nullptr) return true;
  if (reinterpret_cast<void*>(destructor) != python()->PyType_GetSlot(code_type, kDestructorSlot))
    return false;
  free_code = std::exchange(destructor, free_watched_code);
  return true;
}

}  // namespace torchprof
