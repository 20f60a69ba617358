#include "shim/observer/compilations.h"

#include "collector/base/errno_guard.h"
#include "shim/process/process_recording.h"
#include "shim/python/calls.h"
#include "shim/spans/spans.h"
#include "shim/stacks/stacks.h"

namespace torchprof {

[[gnu::tls_model("initial-exec")]] constinit thread_local bool this_thread_is_compiling = false;

namespace {

struct Hook {
  const char* module;
  const char* function;
  Vectorcall* original = nullptr;  // null until the hook is set
};
// Inductor runs inside Dynamo, except when it compiles a backward pass on that pass's first run. On Python
// 3.11 these hooks work without make_all_calls_use_hooks(): Dynamo's own frame evaluator is installed while
// the first function runs, and the second is called with **kwargs.
std::array<Hook, 2> hooks = {
    {{"torch._dynamo.convert_frame", "_compile"}, {"torch._inductor.compile_fx", "fx_codegen_and_compile"}}};

std::atomic<bool> all_are_set;
std::atomic<const ssize_t*> module_count;  // points to the size field of sys.modules
std::atomic<ssize_t> modules_seen;

// In a vectorcall, the values of the keyword arguments follow the positional ones.
Reference keyword_argument(std::span<PyObject* const> positional, PyObject* keywords, std::string_view name) {
  for (ssize_t i = 0; keywords != nullptr; ++i) {
    const Reference keyword = Reference::borrowed(python()->PyTuple_GetItem(keywords, i));
    if (!keyword) break;
    if (keyword.text() == name) return Reference::borrowed(*(positional.data() + positional.size() + i));
  }
  return Reference();
}

// Returns a name such as "f (train.py:21) as 0/1", where 0/1 is the compile id that Dynamo's logs show.
std::string range_name(std::span<PyObject* const> positional, PyObject* keywords) {
  const Reference code = Reference::borrowed(positional.empty() ? nullptr : positional.front());
  const std::optional<long> line = code.attribute("co_firstlineno").integer();
  std::string name(kCompilingPrefix);
  if (!line) return name + "backward pass";
  name.append(code.attribute("co_name").text())
      .append(" (")
      .append(base_name(code.attribute("co_filename").text()));
  name += ":" + std::to_string(*line) + ")";
  const Reference id = keyword_argument(positional, keywords, "compile_id");
  const std::optional<long> frame = id.attribute("frame_id").integer();
  const std::optional<long> version = id.attribute("frame_compile_id").integer();
  return frame && version ? name + " as " + std::to_string(*frame) + "/" + std::to_string(*version) : name;
}

template <size_t kWhich>
PyObject* compile_in_range(PyObject* function, PyObject* const* arguments, size_t count, PyObject* keywords) {
  const std::span positional(arguments, count & SIZE_MAX >> 1);  // the top bit of `count` is a flag
  OpenSpan* span = this_thread_is_compiling ? nullptr : begin_range(range_name(positional, keywords));
  if (span == nullptr) return hooks[kWhich].original(function, arguments, count, keywords);
  ThreadBuffer& buffer = *span->owner;
  CompilationRecord record{
      head_of<CompilationRecord>(Tag::kCompilation, static_cast<uint32_t>(span->slot->name)),
      {span->slot->begin},
      buffer.thread(),
      stack_of_call(buffer, current_python_frames())};
  this_thread_is_compiling = true;
  PyObject* result = hooks[kWhich].original(function, arguments, count, keywords);
  this_thread_is_compiling = false;
  const ErrnoGuard guard;
  record.time.end = buffer.now();
  if (&buffer.recording() == existing_recording()) buffer.recording().journal().append(record);
  end_range(span);
  return result;
}

// Returns false if the module is still being imported.
bool set_hook(Hook& hook, Vectorcall* in_range) {
  const Reference module = Reference::borrowed(python()->PyImport_GetModuleDict()).item(hook.module);
  const Reference function = module.attribute(hook.function);
  if (hook.original == nullptr && function.is_a(python()->PyFunction_Type))
    hook.original = hook_calls(function, in_range);
  return hook.original != nullptr || module.attribute("__spec__").attribute("_initializing").integer() != 1;
}

[[gnu::noinline]] void set_hooks() {
  if (python() == nullptr || !python()->has_usual_objects) return;
  const ErrnoGuard guard;
  const GilGuard gil;
  if (!gil) return;
  // Leak the reference to sys.modules, so that its size can be read even after Python is finalised.
  constexpr size_t kDictionarySize = 16;
  const auto* count = reinterpret_cast<const ssize_t*>(
      reinterpret_cast<const char*>(Reference::borrowed(python()->PyImport_GetModuleDict()).leak()) +
      kDictionarySize);
  module_count = count;
  const ssize_t seen = *count;
  bool settled = set_hook(hooks[0], compile_in_range<0>);
  settled &= set_hook(hooks[1], compile_in_range<1>);
  if (settled) modules_seen = seen;
  all_are_set = std::ranges::all_of(hooks, [](const Hook& hook) { return hook.original != nullptr; });
}

}  // namespace

// The count is read without the GIL. A stale value only causes an extra check, or delays one.
[[gnu::hot]] void look_for_compiler() {
  const ssize_t* count = module_count.load(std::memory_order_relaxed);
  if (count != nullptr && load_acquire(*count) == modules_seen.load(std::memory_order_relaxed)) return;
  if (!all_are_set.load(std::memory_order_relaxed)) set_hooks();
}

}  // namespace torchprof
