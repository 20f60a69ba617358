// CPython's C API, resolved at run time, for the few tasks that need the interpreter. None runs per operator.
//
// The library never runs Python code: no property, no __getattr__ and no audit hook. Python runs the
// program's signal handlers only inside Python code, so an error left by one of our lookups is always our
// own, and never the program's KeyboardInterrupt. The library may therefore clear such errors.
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
using FrameEvaluator = PyObject*(void* thread, void* frame, int throwing);

struct PyMethodDef {
  const char* name;
  PyObject* (*function)(PyObject* self, PyObject* argument);
  int flags;
  const char* documentation;
};

struct BuiltinModule {
  const char* name;
  void* (*definition)();
};

// Each member of struct Python has the name and the type of the CPython symbol.
#define TORCHPROF_PYTHON_FUNCTIONS(X)                                  \
  X(Py_IsInitialized, int())                                           \
  X(Py_GetVersion, const char*())                                      \
  X(Py_IncRef, void(PyObject*))                                        \
  X(Py_DecRef, void(PyObject*))                                        \
  X(PyGILState_GetThisThreadState, void*())                            \
  X(PyGILState_Ensure, int())                                          \
  X(PyGILState_Release, void(int))                                     \
  X(PyErr_Fetch, void(PyObject**, PyObject**, PyObject**))             \
  X(PyErr_Restore, void(PyObject*, PyObject*, PyObject*))              \
  X(PyErr_Clear, void())                                               \
  X(PyErr_GetExcInfo, void(PyObject**, PyObject**, PyObject**))        \
  X(PyEval_GetFrame, PyObject*())                                      \
  X(PyFrame_GetBack, PyObject*(PyObject*))                             \
  X(PyFrame_GetCode, PyObject*(PyObject*))                             \
  X(PyFunction_GetCode, PyObject*(PyObject*))                          \
  X(PyImport_GetModuleDict, PyObject*())                               \
  X(PyObject_GenericGetAttr, PyObject*(PyObject*, PyObject*))          \
  X(PyObject_GenericSetAttr, int(PyObject*, PyObject*, PyObject*))     \
  X(PyObject_GenericGetDict, PyObject*(PyObject*, void*))              \
  X(PyMapping_GetItemString, PyObject*(PyObject*, const char*))        \
  X(PyDict_GetItemString, PyObject*(PyObject*, const char*))           \
  X(PyDict_Next, int(PyObject*, ssize_t*, PyObject**, PyObject**))     \
  X(PyType_IsSubtype, int(const void*, const void*))                   \
  X(PyType_GetFlags, unsigned long(const void*))                       \
  X(PyType_GetSlot, void*(const void*, int))                           \
  X(_PyType_Lookup, PyObject*(const void*, PyObject*))                 \
  X(PyWeakref_NewRef, PyObject*(PyObject*, PyObject*))                 \
  X(PyTuple_GetItem, PyObject*(PyObject*, ssize_t))                    \
  X(PyList_GetItem, PyObject*(PyObject*, ssize_t))                     \
  X(PyTuple_Size, ssize_t(PyObject*))                                  \
  X(PyList_Size, ssize_t(PyObject*))                                   \
  X(PyDict_Copy, PyObject*(PyObject*))                                 \
  X(PyDict_Size, ssize_t(PyObject*))                                   \
  X(PyContextVar_Get, int(PyObject*, PyObject*, PyObject**))           \
  X(PyCode_Addr2Line, int(const PyObject*, int))                       \
  X(PyUnicode_GetLength, ssize_t(const PyObject*))                     \
  X(PyUnicode_ReadChar, uint32_t(const PyObject*, ssize_t))            \
  X(PyUnicode_InternFromString, PyObject*(const char*))                \
  X(PyUnicode_AsUTF8, const char*(PyObject*))                          \
  X(PyLong_AsLong, long(PyObject*))                                    \
  X(PyLong_AsVoidPtr, void*(PyObject*))                                \
  X(PyLong_FromVoidPtr, PyObject*(void*))                              \
  X(PyCapsule_New, PyObject*(void*, const char*, void (*)(PyObject*))) \
  X(PyCapsule_GetPointer, void*(PyObject*, const char*))               \
  X(PyCFunction_NewEx, PyObject*(PyMethodDef*, PyObject*, PyObject*))  \
  X(PyGILState_Check, int())                                           \
  X(Py_AddPendingCall, int(int (*)(void*), void*))                     \
  X(Py_AtExit, int(void (*)()))                                        \
  X(Py_BuildValue, PyObject*(const char*, ...))                        \
  X(PyObject_Call, PyObject*(PyObject*, PyObject*, PyObject*))         \
  X(PyList_Append, int(PyObject*, PyObject*))                          \
  X(PyModule_New, PyObject*(const char*))                              \
  X(PyModule_ExecDef, int(PyObject*, void*))                           \
  X(PyImport_Inittab, const BuiltinModule*)                            \
  X(_PyRuntime, void)                                                  \
  X(PyBytes_Type, PyObject)                                            \
  X(PyCFunction_Type, PyObject)                                        \
  X(PyList_Type, PyObject)                                             \
  X(PyTuple_Type, PyObject)                                            \
  X(PyDict_Type, PyObject)                                             \
  X(PyCoro_Type, PyObject)                                             \
  X(PyCode_Type, PyObject)                                             \
  X(PyUnicode_Type, PyObject)                                          \
  X(PyExc_StopIteration, PyObject*)                                    \
  X(PyClassMethod_Type, PyObject)                                      \
  X(PyFunction_Type, PyObject)                                         \
  X(PyMethodDescr_Type, PyObject)                                      \
  X(PyLong_Type, PyObject)                                             \
  X(PyProperty_Type, PyObject)                                         \
  X(PyType_Type, PyObject)                                             \
  X(_Py_NoneStruct, PyObject)

struct Python {
#define TORCHPROF_MEMBER(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  TORCHPROF_PYTHON_FUNCTIONS(TORCHPROF_MEMBER)
#undef TORCHPROF_MEMBER
  void (*set_vectorcall)(PyObject*, Vectorcall*) = nullptr;  // since Python 3.12
  // For replacing the frame evaluator, which only Python 3.11 needs.
  void* (*interpreter)() = nullptr;
  FrameEvaluator* (*get_evaluator)(void* interpreter) = nullptr;
  void (*set_evaluator)(void* interpreter, FrameEvaluator*) = nullptr;
  FrameEvaluator* default_evaluator = nullptr;
  int minor_version = 0;
  // Only for free-threaded builds, where another thread could free an object that was merely borrowed.
  void (*lock_mutex)(uint8_t*) = nullptr;
  void (*unlock_mutex)(uint8_t*) = nullptr;
  int (*owned_item)(PyObject*, const char*, PyObject**) = nullptr;
  PyObject* (*owned_element)(PyObject*, ssize_t) = nullptr;
  PyObject* (*owned_class_attribute)(const void*, PyObject*) = nullptr;

  [[nodiscard]] bool is_free_threaded() const { return lock_mutex != nullptr; }
};

void find_python();  // takes the dynamic loader's lock, so the caller must hold no lock
// Null unless the process is CPython 3.10 or later, and not a debug build that enlarges its objects.
extern constinit std::atomic<const Python*> found_python;
inline const Python* python() { return found_python.load(std::memory_order_acquire); }

// Our hooks' own state is guarded by the GIL. In a free-threaded build, this lock takes the GIL's place, and
// in any other it does nothing. The thread must be running Python, and may hold the lock already.
class HookLock {
 public:
  HookLock();
  HookLock(const HookLock&) = delete;
  HookLock& operator=(const HookLock&) = delete;
  ~HookLock();
};

// Holds the GIL and a HookLock, and saves the pending Python error. False on a non-Python thread, and during
// finalisation.
class GilGuard {
 public:
  GilGuard();
  GilGuard(const GilGuard&) = delete;
  GilGuard& operator=(const GilGuard&) = delete;
  ~GilGuard();
  explicit operator bool() const { return entered_; }

 private:
  bool entered_ = false;
  int gil_state_ = 0;
  std::optional<HookLock> lock_;
  PyObject* error_type_ = nullptr;
  PyObject* error_ = nullptr;
  PyObject* traceback_ = nullptr;
};

// An owned reference to a Python object. Operations on a null Reference give null, and clear Python's error.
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

  // Like inspect.getattr_static: __getattr__ is not called, and a property gives the property object itself.
  [[nodiscard]] Reference attribute(const char* name) const;
  // Whether the object's type is `type`, or a subclass of it.
  [[nodiscard]] bool is_a(const void* type) const;
  [[nodiscard]] std::optional<long> integer() const;
  [[nodiscard]] Reference item(const char* key) const;   // null unless the object is a dict
  [[nodiscard]] Reference element(ssize_t index) const;  // null unless the object is a tuple or a list
  [[nodiscard]] Reference for_iterating()
      const;                           // for a dict: the same items, which no other thread will change
  [[nodiscard]] ssize_t size() const;  // 0 unless the object is a tuple, a list or a dict
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] Reference caller() const;  // for a frame, the calling frame
  // These two read f_code and __code__ without raising an audit event.
  [[nodiscard]] Reference code_of_frame() const;
  [[nodiscard]] Reference code_of_function() const;
  [[nodiscard]] PyObject* get() const { return object_; }
  PyObject* leak() { return std::exchange(object_, nullptr); }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  PyObject* object_;
};

const void* type_of(const PyObject* object);

// Returns the address of the torch.optim.Optimizer whose step() is opening its range on this thread.
std::optional<uint64_t> running_optimizer();
bool is_handling_stop_iteration();

}  // namespace torchprof
