// CPython's public C functions, found in the process, for the few things that need the interpreter. Nothing
// here runs per operator.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

namespace torchprof {

struct PyObject;  // opaque
using Vectorcall = PyObject*(PyObject* callable, PyObject* const* arguments, size_t count,
                             PyObject* keywords);
using ProfileHook = int(PyObject* closure, PyObject* frame, int event, PyObject* argument);

struct PyMethodDef {
  const char* name;
  PyObject* (*function)(PyObject* self, PyObject* argument);
  int flags;
  const char* documentation;
};

// Each member is called as CPython calls it.
#define TORCHPROF_PYTHON_FUNCTIONS(X)                                            \
  X(Py_IsInitialized, int())                                                     \
  X(Py_GetVersion, const char*())                                                \
  X(Py_IncRef, void(PyObject*))                                                  \
  X(Py_DecRef, void(PyObject*))                                                  \
  X(Py_AddPendingCall, int(int (*)(void*), void*))                               \
  X(PyGILState_GetThisThreadState, void*())                                      \
  X(PyGILState_Ensure, int())                                                    \
  X(PyGILState_Release, void(int))                                               \
  X(PyErr_Fetch, void(PyObject**, PyObject**, PyObject**))                       \
  X(PyErr_Restore, void(PyObject*, PyObject*, PyObject*))                        \
  X(PyErr_Clear, void())                                                         \
  X(PyErr_GetExcInfo, void(PyObject**, PyObject**, PyObject**))                  \
  X(PyEval_GetFrame, PyObject*())                                                \
  X(PyEval_SetProfile, void(ProfileHook*, PyObject*))                            \
  X(PyFrame_GetBack, PyObject*(PyObject*))                                       \
  X(PyImport_GetModuleDict, PyObject*())                                         \
  X(PyObject_GetAttrString, PyObject*(PyObject*, const char*))                   \
  X(PyObject_GenericGetAttr, PyObject*(PyObject*, PyObject*))                    \
  X(PyObject_Type, PyObject*(PyObject*))                                         \
  X(PyObject_IsInstance, int(PyObject*, PyObject*))                              \
  X(PyObject_CallFunctionObjArgs, PyObject*(PyObject*, ...))                     \
  X(PyMapping_GetItemString, PyObject*(PyObject*, const char*))                  \
  X(PyDict_Next, int(PyObject*, ssize_t*, PyObject**, PyObject**))               \
  X(PyType_IsSubtype, int(const void*, const void*))                             \
  X(PyType_GetSlot, void*(const void*, int))                                     \
  X(PyWeakref_NewRef, PyObject*(PyObject*, PyObject*))                           \
  X(PyObject_Call, PyObject*(PyObject*, PyObject*, PyObject*))                   \
  X(PyObject_SetAttrString, int(PyObject*, const char*, PyObject*))              \
  X(PyTuple_GetItem, PyObject*(PyObject*, ssize_t))                              \
  X(PyCode_Addr2Line, int(const PyObject*, int))                                 \
  X(PyUnicode_GetLength, ssize_t(const PyObject*))                               \
  X(PyUnicode_ReadChar, uint32_t(const PyObject*, ssize_t))                      \
  X(PyDict_New, PyObject*())                                                     \
  X(PyUnicode_FromString, PyObject*(const char*))                                \
  X(PyUnicode_AsUTF8, const char*(PyObject*))                                    \
  X(PyLong_AsLong, long(PyObject*))                                              \
  X(PyLong_AsVoidPtr, void*(PyObject*))                                          \
  X(PyLong_FromVoidPtr, PyObject*(void*))                                        \
  X(PySys_GetObject, PyObject*(const char*))                                     \
  X(PyCFunction_NewEx, PyObject*(PyMethodDef*, PyObject*, PyObject*))            \
  X(PyRun_StringFlags, PyObject*(const char*, int, PyObject*, PyObject*, void*)) \
  X(PyExc_StopIteration, PyObject*)                                              \
  X(PyFunction_Type, PyObject)                                                   \
  X(PyModule_Type, PyObject)                                                     \
  X(_Py_NoneStruct, PyObject)

struct Python {
#define TORCHPROF_MEMBER(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  TORCHPROF_PYTHON_FUNCTIONS(TORCHPROF_MEMBER)
#undef TORCHPROF_MEMBER
  void (*set_vectorcall)(PyObject*, Vectorcall*) = nullptr;  // from 3.12
  int minor_version = 0;
  bool has_usual_objects = false;  // not so without the GIL, or with references traced
};

// Takes the loader's lock, so call it holding none.
void find_python();
// Null unless the process is CPython 3.10 or later.
extern constinit std::atomic<const Python*> found_python;
inline const Python* python() { return found_python.load(std::memory_order_acquire); }

// Holds the GIL, if this is a Python thread of a live interpreter, and keeps the program's pending error
// safe.
class Interpreter {
 public:
  Interpreter();
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();
  explicit operator bool() const { return entered_; }

 private:
  bool entered_ = false;
  int gil_state_ = 0;
  PyObject* error_type_ = nullptr;
  PyObject* error_ = nullptr;
  PyObject* traceback_ = nullptr;
};

// An owned reference. Every operation on a null one gives a null one, and clears Python's error.
class Reference {
 public:
  explicit Reference(PyObject* owned = nullptr);
  Reference(const Reference& other) : Reference(borrowed(other.object_)) {}
  Reference(Reference&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Reference& operator=(Reference other) {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Reference();
  static Reference borrowed(PyObject* object);

  [[nodiscard]] Reference attribute(const char* name) const;
  // Never asks the object's __getattr__, which may run anything.
  [[nodiscard]] Reference own_attribute(const char* name) const;
  [[nodiscard]] std::optional<long> integer() const;
  [[nodiscard]] Reference item(const char* key) const;
  [[nodiscard]] std::string_view text() const;
  // For a frame, the one that called it.
  [[nodiscard]] Reference caller() const;
  [[nodiscard]] PyObject* get() const { return object_; }
  PyObject* leak() { return std::exchange(object_, nullptr); }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  PyObject* object_;
};

// The identity of the torch.optim.Optimizer whose step() is opening its range on this thread.
std::optional<uint64_t> running_optimizer();
bool is_handling_stop_iteration();

}  // namespace torchprof
