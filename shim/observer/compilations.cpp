#include "shim/observer/compilations.h"

#include "collector/base/errno_guard.h"
#include "shim/observer/compiled_code.h"
#include "shim/process/process_recording.h"
#include "shim/python/calls.h"
#include "shim/spans/spans.h"
#include "shim/stacks/stacks.h"

namespace torchprof {

[[gnu::tls_model("initial-exec")]] constinit thread_local bool this_thread_is_compiling = false;

namespace {

// Inductor runs inside Dynamo, except when it compiles a backward pass on that pass's first run. On Python
// 3.11 these hooks work without make_all_calls_use_hooks(): Dynamo's own frame evaluator is installed while
// the first function runs, and the second is called with **kwargs.
std::array<FunctionHook, 2> hooks = {
    {{"torch._dynamo.convert_frame", "_compile"}, {"torch._inductor.compile_fx", "fx_codegen_and_compile"}}};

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
  const Reference id = keyword_argument(positional.data(), positional.size(), keywords, "compile_id");
  const std::optional<long> frame = id.attribute("frame_id").integer();
  const std::optional<long> version = id.attribute("frame_compile_id").integer();
  return frame && version ? name + " as " + std::to_string(*frame) + "/" + std::to_string(*version) : name;
}

template <size_t kWhich>
PyObject* compile_in_range(PyObject* function, PyObject* const* arguments, size_t count, PyObject* keywords) {
  const std::span positional(arguments, count & kArgumentCountMask);
  OpenSpan* span = this_thread_is_compiling ? nullptr : begin_range(range_name(positional, keywords));
  if (span == nullptr) return hooks[kWhich].original(function, arguments, count, keywords);
  ThreadBuffer& buffer = *span->owner;
  CompilationRecord record{
      head_of<CompilationRecord>(Tag::kCompilation, static_cast<uint32_t>(span->slot->name)),
      {span->slot->begin},
      buffer.thread(),
      stack_of_call(buffer, current_python_frames())};
  this_thread_is_compiling = true;
  if (const GilGuard gil; gil) hook_graphs();
  PyObject* result = hooks[kWhich].original(function, arguments, count, keywords);
  this_thread_is_compiling = false;
  const ErrnoGuard guard;
  record.time.end = buffer.now();
  if (&buffer.recording() == existing_recording()) buffer.recording().journal().append(record);
  end_range(span);
  if (const GilGuard gil; gil) record_generated_files();
  return result;
}

}  // namespace

bool hook_compiler() {
  const bool settled = hooks[0].set(compile_in_range<0>);
  return hooks[1].set(compile_in_range<1>) && settled;
}

}  // namespace torchprof
