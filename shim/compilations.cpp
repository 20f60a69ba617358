#include "shim/compilations.h"

#include "collector/errno_guard.h"
#include "shim/observer.h"
#include "shim/process_recording.h"
#include "shim/python_lookup.h"
#include "shim/stacks.h"

namespace torchprof {

[[gnu::tls_model("initial-exec")]] constinit thread_local bool this_thread_is_compiling = false;

namespace {

struct Hook {
  const char* module;
  const char* function;
  bool is_set = false;
};
// Inductor runs inside Dynamo, except when it compiles a backward pass at that pass's first run.
std::array<Hook, 2> hooks = {
    {{"torch._dynamo.convert_frame", "_compile"}, {"torch._inductor.compile_fx", "fx_codegen_and_compile"}}};

std::atomic<bool> all_are_set;
std::atomic<const ssize_t*> module_count;  // sys.modules's
std::atomic<ssize_t> modules_seen;

// "f (train.py:21) as 0/1", with the id that Dynamo's logs and the compiled region have.
std::string range_name(PyObject* arguments, PyObject* keywords) {
  const Reference code = Reference::borrowed(python()->PyTuple_GetItem(arguments, 0));
  const std::optional<long> line = code.own_attribute("co_firstlineno").integer();
  std::string name(kCompilingPrefix);
  if (!line) return name + "backward pass";
  name.append(code.attribute("co_name").text())
      .append(" (")
      .append(base_name(code.attribute("co_filename").text()));
  name += ":" + std::to_string(*line) + ")";
  const Reference id = Reference::borrowed(keywords).item("compile_id");
  const std::optional<long> frame = id.attribute("frame_id").integer();
  const std::optional<long> version = id.attribute("frame_compile_id").integer();
  return frame && version ? name + " as " + std::to_string(*frame) + "/" + std::to_string(*version) : name;
}

PyObject* compile_in_range(PyObject* original, PyObject* arguments, PyObject* keywords) {
  OpenSpan* span = this_thread_is_compiling ? nullptr : begin_range(range_name(arguments, keywords));
  if (span == nullptr) return python()->PyObject_Call(original, arguments, keywords);
  ThreadBuffer& buffer = *span->owner;
  CompilationRecord record{
      head_of<CompilationRecord>(Tag::kCompilation, static_cast<uint32_t>(span->slot->name)),
      {span->slot->begin},
      buffer.thread(),
      stack_of_call(buffer, frames_of_program())};
  this_thread_is_compiling = true;
  PyObject* result = python()->PyObject_Call(original, arguments, keywords);
  this_thread_is_compiling = false;
  const ErrnoGuard guard;
  record.time.end = buffer.now();
  if (&buffer.recording() == existing_recording()) buffer.recording().journal().append(record);
  end_range(span);
  return result;
}

// Returns false if the module is still being imported.
bool set_hook(Hook& hook) {
  constexpr int kArgumentsAndKeywords = 3;
  static PyMethodDef method{
      "compile",
      reinterpret_cast<decltype(PyMethodDef::function)>(reinterpret_cast<void (*)()>(compile_in_range)),
      kArgumentsAndKeywords, nullptr};
  const Reference module = Reference::borrowed(python()->PyImport_GetModuleDict()).item(hook.module);
  if (hook.is_set || !module) return true;
  const Reference original = module.own_attribute(hook.function);
  const Reference wrapper(original ? python()->PyCFunction_NewEx(&method, original.get(), nullptr) : nullptr);
  hook.is_set = wrapper && python()->PyObject_SetAttrString(module.get(), hook.function, wrapper.get()) == 0;
  return hook.is_set || module.own_attribute("__spec__").own_attribute("_initializing").integer() != 1;
}

[[gnu::noinline]] void set_hooks() {
  if (python() == nullptr || !python()->has_usual_objects) return;
  const ErrnoGuard guard;
  const Interpreter interpreter;
  if (!interpreter) return;
  // The reference is kept, so that the count can be read even after finalisation.
  constexpr size_t kDictionarySize = 16;
  const auto* count = reinterpret_cast<const ssize_t*>(
      reinterpret_cast<const char*>(Reference::borrowed(python()->PyImport_GetModuleDict()).leak()) +
      kDictionarySize);
  module_count = count;
  const ssize_t seen = *count;
  bool settled = true;
  for (Hook& hook : hooks) settled &= set_hook(hook);
  if (settled) modules_seen = seen;
  all_are_set = std::ranges::all_of(hooks, &Hook::is_set);
}

}  // namespace

// A stale count only costs or delays a look.
[[gnu::hot]] void look_for_compiler() {
  const ssize_t* count = module_count.load(std::memory_order_relaxed);
  if (count != nullptr && observe(*count) == modules_seen.load(std::memory_order_relaxed)) return;
  if (!all_are_set.load(std::memory_order_relaxed)) set_hooks();
}

}  // namespace torchprof
