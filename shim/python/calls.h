// Hooks the calls of a Python function without changing anything that Python code can see: its type, code,
// defaults, attributes and frames. The hook replaces the function object's vectorcall pointer, so it also
// covers references that were taken earlier. Every function here needs the GIL.
#pragma once

#include "shim/python/api.h"

namespace torchprof {

// Redirects calls of `function`, which must be written in Python, to `hook`. Stores the original first,
// because without a GIL another thread may call the hook at once.
void hook_calls(const Reference& function, Vectorcall* hook, Vectorcall*& original);

// A function written in C, with positional arguments. If those are a tuple, `count` means nothing.
using BuiltinCall = PyObject*(PyObject* module, void* arguments, ssize_t count);
// Redirects calls of such a function. Returns the original, or null for any other object or a second hook.
BuiltinCall* hook_builtin_calls(const Reference& function, BuiltinCall* hook);
const PyObject* module_of_builtin(const Reference& function);

// A method written in C. Whatever its calling convention, it has at most three arguments after `self`, and a
// hook can pass them on without knowing what they are.
using MethodCall = PyObject*(PyObject* self, void*, void*, void*);
// Redirects calls of such a method, and stores the original first. Does nothing for any other object.
void hook_method_calls(const Reference& descriptor, MethodCall* hook, MethodCall*& original);

constexpr size_t kArgumentCountMask = SIZE_MAX >> 1;  // the top bit of a vectorcall's count is a flag

inline Reference imported_modules() { return Reference::borrowed(python()->PyImport_GetModuleDict()); }
bool is_being_imported(const Reference& module);

// A hook on a function of a module that may not have been imported yet.
struct FunctionHook {
  const char* module;
  std::string_view function;  // may be "Class.method"
  // Hook the function under the outermost decorator. A decorator calls it with *args, which reaches the hook
  // on Python 3.11 too. Without a decorator, this falls back on make_all_calls_use_hooks().
  bool under_decorator = false;
  Vectorcall* original = nullptr;  // null until the hook is set

  // Sets the hook if it can. Returns false if the module is still being imported.
  bool set(Vectorcall* hook);
};

// The value of a keyword argument in a vectorcall, or null.
Reference keyword_argument(PyObject* const* arguments, size_t count, PyObject* keywords,
                           std::string_view name);

// Returns a weak reference to `object`. While that is kept, freeing the object calls `kOnFreed(data)`.
template <void (*kOnFreed)(void*)>
Reference call_when_freed(const Reference& object, void* data) {
  constexpr int kOneArgument = 8;
  static PyMethodDef method{"torchprof",
                            [](PyObject* address, PyObject* /*weak_ref*/) {
                              const HookLock lock;
                              kOnFreed(python()->PyLong_AsVoidPtr(address));
                              return Reference::borrowed(python()->_Py_NoneStruct).leak();
                            },
                            kOneArgument, nullptr};
  const Reference address(python()->PyLong_FromVoidPtr(data));
  const Reference callback(address ? python()->PyCFunction_NewEx(&method, address.get(), nullptr) : nullptr);
  return Reference(callback ? python()->PyWeakref_NewRef(object.get(), callback.get()) : nullptr);
}

// Python 3.11 ignores the vectorcall pointer in a plain call from Python code, unless the interpreter has a
// custom frame evaluator (PEP 523). So on 3.11 this installs one, which only calls the default evaluator.
// Returns false while another evaluator, such as Dynamo's, is installed; try again later.
bool make_all_calls_use_hooks();

}  // namespace torchprof
