#include "shim/observer/python_marker.h"

#include <pthread.h>

#include "shim/process/process_recording.h"
#include "shim/process/startup.h"
#include "shim/python/calls.h"
#include "shim/python/lookup.h"
#include "shim/spans/spans.h"

namespace torchprof {

constinit std::atomic<int> missing_python_markers = 0;

namespace {

// A call that was already running when the function was found, so the hook will not see it return.
struct RunningCall {
  const PyObject* frame;  // not owned, since a reference would keep the call's tensors alive
  const PyObject* code;
  pthread_t thread;
  OpenSpan* span;
};

struct Marker {
  std::string name;  // including "py:"; empty if this marker is unused
  bool missing = false;
  bool found = false;
  Vectorcall* original = nullptr;
  std::optional<RunningCall> running_call;
};

// The markers for STEP and for inside=. After prepare_python_markers(), they are accessed only under the GIL.
std::array<Marker, 2>& markers() {
  static auto& both = *new std::array<Marker, 2>;
  return both;
}

Reference outermost_frame_of(const PyObject* code) {
  Reference outermost;
  for (Reference frame = Reference::borrowed(python()->PyEval_GetFrame()); frame; frame = frame.caller()) {
    if (frame.code_of_frame().get() == code) outermost = frame;
  }
  return outermost;
}

void end_running_call(Marker& marker) {
  const HookLock lock;
  if (const std::optional<RunningCall> call = std::exchange(marker.running_call, std::nullopt))
    end_range(call->span);
}

// Ends the range when the running call returns. Returning frees the frame and its f_trace, so we put an
// object in f_trace whose destructor ends the range. Unlike a profile hook, this works alongside cProfile.
void watch_running_call(const Reference& code, Marker& marker) {
  const Python& py = *python();
  const Reference frame = outermost_frame_of(code.get());
  if (!frame) return;
  marker.running_call = {frame.get(), code.get(), pthread_self(), begin_range(marker.name)};
  if (frame.attribute("f_trace").get() != py._Py_NoneStruct) return;
  constexpr int kAnyArguments = 1;
  static PyMethodDef do_nothing{
      "torchprof", [](PyObject*, PyObject*) { return Reference::borrowed(python()->_Py_NoneStruct).leak(); },
      kAnyArguments, nullptr};
  const Reference capsule(py.PyCapsule_New(&marker, nullptr, [](PyObject* freed) {
    end_running_call(*static_cast<Marker*>(python()->PyCapsule_GetPointer(freed, nullptr)));
  }));
  const Reference tracer(capsule ? py.PyCFunction_NewEx(&do_nothing, capsule.get(), nullptr) : nullptr);
  const Reference key(py.PyUnicode_InternFromString("f_trace"));
  if (tracer && key && py.PyObject_GenericSetAttr(frame.get(), key.get(), tracer.get()) != 0)
    py.PyErr_Clear();
}

void end_call_that_returned_unseen(Marker& marker) {
  const HookLock lock;
  // The earlier call's range is still open if a traceback kept its frame or a debugger owned f_trace.
  if (const std::optional<RunningCall> earlier = marker.running_call;
      earlier && earlier->thread == pthread_self() &&
      outermost_frame_of(earlier->code).get() != earlier->frame)
    end_running_call(marker);
}

template <size_t kWhich>
PyObject* call_in_range(PyObject* function, PyObject* const* arguments, size_t count, PyObject* keywords) {
  Marker& marker = markers()[kWhich];
  end_call_that_returned_unseen(marker);
  OpenSpan* span = begin_range(marker.name);
  PyObject* result = marker.original(function, arguments, count, keywords);
  end_range(span);
  return result;
}

// Returns whether the search is over.
bool look_for(size_t which) {
  Marker& marker = markers()[which];
  const Reference function =
      find_python_object(std::string_view(marker.name).substr(kPythonMarkerPrefix.size()));
  // Another thread may have found the function meanwhile, if a garbage collection released the GIL.
  if (!function || marker.found) return marker.found;
  marker.found = true;
  if (const std::string_view problem = why_not_a_marker(function); !problem.empty()) {
    add_notice(marker.name + " cannot be used as a marker: " + std::string(problem) + ".");
  } else {
    hook_calls(function, which == 0 ? call_in_range<0> : call_in_range<1>, marker.original);
    watch_running_call(innermost_code(function), marker);
  }
  return true;
}

}  // namespace

void prepare_python_markers() {
  const Settings& settings = startup().settings;
  const std::array<std::string, 2> names = {
      settings.step, settings.schedule.inside == settings.step ? "" : settings.schedule.inside};
  for (size_t which = 0; which < names.size(); ++which) {
    if (!names[which].starts_with(kPythonMarkerPrefix)) continue;
    if (python() == nullptr)
      return add_notice("A py: marker needs CPython 3.10 or later, and this process is not running that.");
    markers()[which] = {names[which], true};
    ++missing_python_markers;
  }
  if (python_markers_are_missing() && open_recording() != nullptr) this_controller.load()->need_operators(1);
}

void look_for_python_markers() {
  // Search less often after a while, so that a misspelt name does not slow the whole job.
  static std::atomic<uint64_t> checks = 0;
  if (const uint64_t count = ++checks; count > kOpeningEvents && count % 256 != 0) return;
  const GilGuard gil;
  if (!gil) return;
  // Try this even before the function is found, because later operators may all run under Dynamo's evaluator.
  static bool hooks_work = false;
  hooks_work = hooks_work || make_all_calls_use_hooks();
  for (size_t which = 0; which < markers().size(); ++which) {
    Marker& marker = markers()[which];
    if (!marker.missing || !(marker.found || look_for(which)) || !hooks_work) continue;
    if (std::exchange(marker.missing, false) && --missing_python_markers == 0 && open_recording() != nullptr)
      this_controller.load()->need_operators(-1);
  }
}

}  // namespace torchprof
