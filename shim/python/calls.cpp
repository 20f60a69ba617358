#include "shim/python/calls.h"

#include <pthread.h>

#include "collector/base/errno_guard.h"
#include "collector/base/field_at.h"
#include "collector/base/text.h"
#include "collector/recording/format.h"
#include "shim/python/layout.h"

namespace torchprof {
namespace {

// Below this address, the thread has used over a quarter of its C stack. UINTPTR_MAX until first computed.
[[gnu::tls_model("initial-exec")]] constinit thread_local uintptr_t stack_limit = UINTPTR_MAX;

uintptr_t find_stack_limit() {
  const ErrnoGuard guard;
  pthread_attr_t attributes;
  void* lowest = nullptr;
  size_t size = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) {
    constexpr size_t kSafeBytes = 256 << 10;  // the main thread's bounds are unknown without /proc
    return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - kSafeBytes;
  }
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(lowest) + size - size / 4;
}

bool replace_evaluator(FrameEvaluator* expected, FrameEvaluator* next) {
  void* interpreter = python()->interpreter();
  FrameEvaluator* current = python()->get_evaluator(interpreter);
  if (current == expected) python()->set_evaluator(interpreter, next);
  return current == expected || current == next;
}

PyObject* evaluate(void* thread, void* frame, int throwing);

// With a custom evaluator, each Python call uses C stack, so a deep recursion that works unprofiled could
// overflow it. Frames deeper than stack_limit therefore run with the default evaluator.
[[gnu::noinline]] PyObject* evaluate_deep_frame(void* thread, void* frame, int throwing) {
  FrameEvaluator* usual = python()->default_evaluator;
  if (stack_limit == UINTPTR_MAX) {
    stack_limit = find_stack_limit();
    return usual(thread, frame, throwing);
  }
  const bool replaced = replace_evaluator(evaluate, usual);
  PyObject* result = usual(thread, frame, throwing);
  if (replaced) replace_evaluator(usual, evaluate);
  return result;
}

[[gnu::hot]] PyObject* evaluate(void* thread, void* frame, int throwing) {
  if (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) < stack_limit) [[unlikely]] {
    return evaluate_deep_frame(thread, frame, throwing);
  }
  return python()->default_evaluator(thread, frame, throwing);
}

}  // namespace

const PyObject* module_of_builtin(const Reference& function) {
  constexpr size_t kSelf = 24;
  return field_at<const PyObject*>(function.get(), in_object(kSelf));
}

// Python's specialised calls read the method's definition each time, but bypass the vectorcall pointer.
BuiltinCall* hook_builtin_calls(const Reference& function, BuiltinCall* hook) {
  constexpr size_t kDefinition = 16;
  constexpr int kTuple = 0x1;
  constexpr int kArray = 0x80;
  if (type_of(function.get()) != python()->PyCFunction_Type) return nullptr;
  auto*& definition =
      *reinterpret_cast<PyMethodDef**>(reinterpret_cast<char*>(function.get()) + in_object(kDefinition));
  auto* original = reinterpret_cast<BuiltinCall*>(reinterpret_cast<void*>(definition->function));
  if (original == hook || (definition->flags != kTuple && definition->flags != kArray)) return nullptr;
  definition = new PyMethodDef(*definition);
  definition->function = reinterpret_cast<decltype(PyMethodDef::function)>(reinterpret_cast<void*>(hook));
  return original;
}

// The definition is copied, because a method that is already bound is hashed by the function in its own.
void hook_method_calls(const Reference& descriptor, MethodCall* hook, MethodCall*& original) {
  constexpr size_t kDefinition = 40;
  constexpr int kTakesClass = 0x200;  // METH_METHOD, which has a fourth argument
  if (!descriptor || type_of(descriptor.get()) != python()->PyMethodDescr_Type) return;
  auto*& definition =
      *reinterpret_cast<PyMethodDef**>(reinterpret_cast<char*>(descriptor.get()) + in_object(kDefinition));
  if ((definition->flags & kTakesClass) != 0) return;
  auto* copy = new PyMethodDef(*definition);
  original = reinterpret_cast<MethodCall*>(reinterpret_cast<void*>(copy->function));
  copy->function = reinterpret_cast<decltype(PyMethodDef::function)>(reinterpret_cast<void*>(hook));
  store_release(definition, copy);
}

void hook_calls(const Reference& function, Vectorcall* hook, Vectorcall*& original) {
  constexpr size_t kVectorcallOffset = 56;  // of PyTypeObject.tp_vectorcall_offset
  auto** pointer = reinterpret_cast<Vectorcall**>(
      reinterpret_cast<char*>(function.get()) +
      field_at<ssize_t>(python()->PyFunction_Type, in_object(kVectorcallOffset)));
  original = *pointer;
  if (python()->set_vectorcall != nullptr) {
    python()->set_vectorcall(function.get(), hook);
  } else {
    *pointer = hook;
  }
}

bool is_being_imported(const Reference& module) {
  return module.attribute("__spec__").attribute("_initializing").integer() == 1;
}

bool FunctionHook::set(Vectorcall* hook) {
  const Reference holder = original == nullptr ? imported_modules().item(module) : Reference();
  if (!holder) return true;
  Reference found = holder;
  for (const std::string_view name : split(function, '.')) found = found.attribute(std::string(name).c_str());
  if (const Reference inner = found.attribute("__wrapped__"); under_decorator && inner) {
    found = inner;
  } else if (under_decorator && found) {
    make_all_calls_use_hooks();
  }
  if (found.is_a(python()->PyFunction_Type)) hook_calls(found, hook, original);
  return original != nullptr || !is_being_imported(holder);
}

// The values of the keyword arguments follow the positional ones.
Reference keyword_argument(PyObject* const* arguments, size_t count, PyObject* keywords,
                           std::string_view name) {
  const Reference names = Reference::borrowed(keywords);
  for (ssize_t i = 0; i < names.size(); ++i) {
    if (names.element(i).text() == name)
      return Reference::borrowed(arguments[(count & kArgumentCountMask) + i]);
  }
  return Reference();
}

bool make_all_calls_use_hooks() {
  if (python()->minor_version != 11 || python()->default_evaluator == nullptr) return true;
  return replace_evaluator(python()->default_evaluator, evaluate);
}

}  // namespace torchprof
