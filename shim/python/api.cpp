#include "shim/python/api.h"

#include <pthread.h>

#include "collector/base/field_at.h"
#include "collector/base/text.h"
#include "shim/os/symbols.h"
#include "shim/python/layout.h"

namespace torchprof {
namespace {

// Types written in C are immutable. Among those, only property and classmethod call back into Python code.
bool getter_may_run_python(const Reference& descriptor) {
  constexpr int kDescriptorGetSlot = 54;
  constexpr unsigned long kImmutableType = 1 << 8;
  if (!descriptor) return false;
  const Python& py = *python();
  const void* type = type_of(descriptor.get());
  return py.PyType_GetSlot(type, kDescriptorGetSlot) != nullptr &&
         ((py.PyType_GetFlags(type) & kImmutableType) == 0 || descriptor.is_a(py.PyProperty_Type) ||
          descriptor.is_a(py.PyClassMethod_Type));
}

uint8_t hook_mutex;  // a PyMutex
[[gnu::tls_model("initial-exec")]] thread_local int hook_lock_depth;

Reference class_attribute(const void* type, const Reference& name) {
  const Python& py = *python();
  return py.is_free_threaded() ? Reference(py.owned_class_attribute(type, name.get()))
                               : Reference::borrowed(py._PyType_Lookup(type, name.get()));
}

}  // namespace

constinit std::atomic<const Python*> found_python = nullptr;

void find_python() {
  if (python() != nullptr) return;
  // The interpreter is the program itself, or a library that the program embeds.
  void* library = main_program();
  if (symbol_in(library, "Py_IsInitialized") == nullptr) library = loaded_library("libpython3");
  Python functions;
#define TORCHPROF_FIND(name, ...)                                                         \
  functions.name = reinterpret_cast<decltype(functions.name)>(symbol_in(library, #name)); \
  if (functions.name == nullptr) return;
  TORCHPROF_PYTHON_FUNCTIONS(TORCHPROF_FIND)
#undef TORCHPROF_FIND
  bind(functions.set_vectorcall, library, "PyFunction_SetVectorcall");
  if (bind(functions.interpreter, library, "PyInterpreterState_Get") &&
      bind(functions.get_evaluator, library, "_PyInterpreterState_GetEvalFrameFunc") &&
      bind(functions.set_evaluator, library, "_PyInterpreterState_SetEvalFrameFunc"))
    bind(functions.default_evaluator, library, "_PyEval_EvalFrameDefault");
  const auto version = split(functions.Py_GetVersion(), '.');
  functions.minor_version =
      version.size() > 1 && version[0] == "3" ? parse_number<int>(version[1]).value_or(0) : 0;
  // From 3.13, tracing references no longer enlarges objects.
  const bool traced = functions.minor_version < 13 && symbol_in(library, "_Py_ForgetReference") != nullptr;
  if (functions.minor_version < 10 || traced) return;
  if (symbol_in(library, "_Py_DecRefShared") != nullptr) {
    if (!bind(functions.lock_mutex, library, "PyMutex_Lock") ||
        !bind(functions.unlock_mutex, library, "PyMutex_Unlock") ||
        !bind(functions.owned_item, library, "PyDict_GetItemStringRef") ||
        !bind(functions.owned_element, library, "PyList_GetItemRef") ||
        !bind(functions.owned_class_attribute, library, "_PyType_LookupRef"))
      return;
    constexpr size_t kFreeThreadedGrowth = 16;
    header_growth = kFreeThreadedGrowth;
    // The thread that held the lock does not exist in a forked child.
    pthread_atfork(nullptr, nullptr, [] { hook_mutex = hook_lock_depth > 0 ? 1 : 0; });
  }
  found_python = new Python(functions);
}

// A thread that waits for a PyMutex lets a garbage collection stop the world, which our own mutex would not.
HookLock::HookLock() {
  if (python()->is_free_threaded() && hook_lock_depth++ == 0) python()->lock_mutex(&hook_mutex);
}

HookLock::~HookLock() {
  if (python()->is_free_threaded() && --hook_lock_depth == 0) python()->unlock_mutex(&hook_mutex);
}

GilGuard::GilGuard() {
  // Py_IsInitialized becomes false when finalisation begins. After that, taking the GIL would end the thread.
  const Python* py = python();
  entered_ = py != nullptr && py->Py_IsInitialized() != 0 && py->PyGILState_GetThisThreadState() != nullptr;
  if (!entered_) return;
  gil_state_ = py->PyGILState_Ensure();
  lock_.emplace();
  py->PyErr_Fetch(&error_type_, &error_, &traceback_);
}

GilGuard::~GilGuard() {
  if (!entered_) return;
  python()->PyErr_Restore(error_type_, error_, traceback_);
  lock_.reset();
  python()->PyGILState_Release(gil_state_);
}

Reference::Reference(PyObject* owned) : object_(owned) {
  if (owned == nullptr) python()->PyErr_Clear();
}

Reference::~Reference() {
  if (object_ != nullptr) python()->Py_DecRef(object_);
}

Reference Reference::borrowed(PyObject* object) {
  python()->Py_IncRef(object);
  return Reference(object);
}

Reference Reference::attribute(const char* name) const {
  const Reference key(python()->PyUnicode_InternFromString(name));
  if (object_ == nullptr || !key) return Reference();
  if (is_a(python()->PyType_Type)) return class_attribute(object_, key);
  Reference of_class = class_attribute(type_of(object_), key);
  if (!getter_may_run_python(of_class))
    return Reference(python()->PyObject_GenericGetAttr(object_, key.get()));
  // A functools.cached_property keeps its value in the instance.
  Reference own = Reference(python()->PyObject_GenericGetDict(object_, nullptr)).item(name);
  return own ? own : of_class;
}

bool Reference::is_a(const void* type) const {
  return object_ != nullptr && python()->PyType_IsSubtype(type_of(object_), type) != 0;
}

std::optional<long> Reference::integer() const {
  const long value = is_a(python()->PyLong_Type) ? python()->PyLong_AsLong(object_) : -1;
  if (value == -1) python()->PyErr_Clear();
  return value == -1 ? std::nullopt : std::optional(value);
}

Reference Reference::item(const char* key) const {
  if (!is_a(python()->PyDict_Type)) return Reference();
  if (!python()->is_free_threaded()) return borrowed(python()->PyDict_GetItemString(object_, key));
  PyObject* found = nullptr;
  python()->owned_item(object_, key, &found);
  return Reference(found);
}

Reference Reference::for_iterating() const {
  return python()->is_free_threaded() && is_a(python()->PyDict_Type)
             ? Reference(python()->PyDict_Copy(object_))
             : *this;
}

Reference Reference::element(ssize_t index) const {
  const Python& py = *python();
  if (is_a(py.PyList_Type))
    return py.is_free_threaded() ? Reference(py.owned_element(object_, index))
                                 : borrowed(py.PyList_GetItem(object_, index));
  return is_a(py.PyTuple_Type) ? borrowed(py.PyTuple_GetItem(object_, index)) : Reference();
}

ssize_t Reference::size() const {
  const Python& py = *python();
  if (is_a(py.PyList_Type)) return py.PyList_Size(object_);
  if (is_a(py.PyTuple_Type)) return py.PyTuple_Size(object_);
  return is_a(py.PyDict_Type) ? py.PyDict_Size(object_) : 0;
}

std::string_view Reference::text() const {
  const char* text = object_ != nullptr ? python()->PyUnicode_AsUTF8(object_) : nullptr;
  if (text == nullptr) python()->PyErr_Clear();
  return text != nullptr ? text : "";
}

Reference Reference::caller() const {
  return Reference(object_ != nullptr ? python()->PyFrame_GetBack(object_) : nullptr);
}

Reference Reference::code_of_frame() const {
  return Reference(object_ != nullptr ? python()->PyFrame_GetCode(object_) : nullptr);
}

Reference Reference::code_of_function() const {
  return borrowed(is_a(python()->PyFunction_Type) ? python()->PyFunction_GetCode(object_) : nullptr);
}

const void* type_of(const PyObject* object) { return field_at<const void*>(object, in_object(kObjectType)); }

std::optional<uint64_t> running_optimizer() {
  const GilGuard gil;
  if (!gil) return std::nullopt;
  // The innermost frames are the operator call, record_function.__enter__ and profile_hook_step's wrapper.
  Reference frame = Reference::borrowed(python()->PyEval_GetFrame());
  for (int depth = 0; frame && depth < 5; ++depth, frame = frame.caller()) {
    if (frame.code_of_frame().attribute("co_name").text() != "wrapper") continue;
    // From Python 3.13, f_locals is a proxy and not a dict.
    const Reference locals = frame.attribute("f_locals");
    if (const Reference self{locals ? python()->PyMapping_GetItemString(locals.get(), "self") : nullptr})
      return reinterpret_cast<uint64_t>(self.get());
  }
  return std::nullopt;
}

bool is_handling_stop_iteration() {
  const GilGuard gil;
  if (!gil) return false;
  std::array<PyObject*, 3> handled{};
  python()->PyErr_GetExcInfo(handled.data(), &handled[1], &handled[2]);
  for (PyObject* part : handled) python()->Py_DecRef(part);
  return handled[0] == *python()->PyExc_StopIteration;
}

}  // namespace torchprof
