#include "shim/python.h"

#include "collector/text.h"
#include "shim/symbols.h"

namespace torchprof {

constinit std::atomic<const Python*> found_python = nullptr;

void find_python() {
  // The interpreter is the program itself, or a library that the program embeds.
  void* library = main_program();
  if (symbol_in(library, "Py_IsInitialized") == nullptr) library = loaded_library("libpython3");
  Python functions;
#define TORCHPROF_FIND(name, ...)                                                         \
  functions.name = reinterpret_cast<decltype(functions.name)>(symbol_in(library, #name)); \
  if (functions.name == nullptr) return;
  TORCHPROF_PYTHON_FUNCTIONS(TORCHPROF_FIND)
#undef TORCHPROF_FIND
  functions.set_vectorcall =
      reinterpret_cast<decltype(functions.set_vectorcall)>(symbol_in(library, "PyFunction_SetVectorcall"));
  const auto version = split(functions.Py_GetVersion(), '.');
  functions.minor_version =
      version.size() > 1 && version[0] == "3" ? parse_number<int>(version[1]).value_or(0) : 0;
  // From 3.13, tracing references no longer enlarges objects.
  const bool traced = functions.minor_version < 13 && symbol_in(library, "_Py_ForgetReference") != nullptr;
  functions.has_usual_objects = !traced && symbol_in(library, "_Py_DecRefShared") == nullptr;
  if (functions.minor_version >= 10) found_python = new Python(functions);
}

Interpreter::Interpreter() {
  // Py_IsInitialized turns false as finalisation begins. After that, taking the GIL would end the thread.
  const Python* py = python();
  entered_ = py != nullptr && py->Py_IsInitialized() != 0 && py->PyGILState_GetThisThreadState() != nullptr;
  if (!entered_) return;
  gil_state_ = py->PyGILState_Ensure();
  py->PyErr_Fetch(&error_type_, &error_, &traceback_);
}

Interpreter::~Interpreter() {
  if (!entered_) return;
  python()->PyErr_Restore(error_type_, error_, traceback_);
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
  return Reference(object_ != nullptr ? python()->PyObject_GetAttrString(object_, name) : nullptr);
}

Reference Reference::own_attribute(const char* name) const {
  const Reference key(python()->PyUnicode_FromString(name));
  return Reference(object_ != nullptr && key ? python()->PyObject_GenericGetAttr(object_, key.get())
                                             : nullptr);
}

std::optional<long> Reference::integer() const {
  const long value = object_ != nullptr ? python()->PyLong_AsLong(object_) : -1;
  if (value == -1) python()->PyErr_Clear();
  return value == -1 ? std::nullopt : std::optional(value);
}

Reference Reference::item(const char* key) const {
  return Reference(object_ != nullptr ? python()->PyMapping_GetItemString(object_, key) : nullptr);
}

std::string_view Reference::text() const {
  const char* text = object_ != nullptr ? python()->PyUnicode_AsUTF8(object_) : nullptr;
  if (text == nullptr) python()->PyErr_Clear();
  return text != nullptr ? text : "";
}

Reference Reference::caller() const {
  return Reference(object_ != nullptr ? python()->PyFrame_GetBack(object_) : nullptr);
}

std::optional<uint64_t> running_optimizer() {
  const Interpreter interpreter;
  if (!interpreter) return std::nullopt;
  // Optimizer.profile_hook_step's wrapper, then record_function.__enter__, then the call of the operator.
  Reference frame = Reference::borrowed(python()->PyEval_GetFrame());
  for (int depth = 0; frame && depth < 5; ++depth, frame = frame.caller()) {
    if (frame.attribute("f_code").attribute("co_name").text() != "wrapper") continue;
    if (const Reference self = frame.attribute("f_locals").item("self"))
      return reinterpret_cast<uint64_t>(self.get());
  }
  return std::nullopt;
}

bool is_handling_stop_iteration() {
  const Interpreter interpreter;
  if (!interpreter) return false;
  std::array<PyObject*, 3> handled{};
  python()->PyErr_GetExcInfo(handled.data(), &handled[1], &handled[2]);
  for (PyObject* part : handled) python()->Py_DecRef(part);
  return handled[0] == *python()->PyExc_StopIteration;
}

}  // namespace torchprof
