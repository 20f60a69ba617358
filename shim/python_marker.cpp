#include "shim/python_marker.h"

#include <cstring>

#include "shim/observer.h"
#include "shim/process_recording.h"
#include "shim/python.h"
#include "shim/python_lookup.h"
#include "shim/startup.h"

extern "C" [[gnu::visibility("hidden")]] const char torchprof_trampoline[];

namespace torchprof {

constinit std::atomic<int> missing_python_markers = 0;

namespace {

struct Marker {
  std::string name;  // with its prefix; empty if unused
  bool missing = false;
  Vectorcall* original = nullptr;
  // The call that was already under way when the function was found.
  PyObject* first_frame = nullptr;
  OpenSpan* first_span = nullptr;
};

// For STEP and for inside=. Once prepared, they are touched only with the GIL.
std::array<Marker, 2>& markers() {
  static auto& both = *new std::array<Marker, 2>;
  return both;
}

template <size_t kWhich>
PyObject* call_in_range(PyObject* function, PyObject* const* arguments, size_t count, PyObject* keywords) {
  OpenSpan* span = begin_range(markers()[kWhich].name);
  PyObject* result = markers()[kWhich].original(function, arguments, count, keywords);
  end_range(span);
  return result;
}

void hook_vectorcall(PyObject* function, size_t which) {
  // PyTypeObject.tp_vectorcall_offset says where a function keeps the pointer.
  constexpr size_t kOffsetField = 56;
  ssize_t offset = 0;
  std::memcpy(&offset, reinterpret_cast<const char*>(python()->PyFunction_Type) + kOffsetField,
              sizeof offset);
  auto** pointer = reinterpret_cast<Vectorcall**>(reinterpret_cast<char*>(function) + offset);
  Vectorcall* hook = which == 0 ? call_in_range<0> : call_in_range<1>;
  markers()[which].original = *pointer;
  if (python()->set_vectorcall != nullptr) return python()->set_vectorcall(function, hook);
  *pointer = hook;
}

PyObject* enter(PyObject* marker, PyObject* /*unused*/) {
  return python()->PyLong_FromVoidPtr(
      begin_range(static_cast<Marker*>(python()->PyLong_AsVoidPtr(marker))->name));
}

PyObject* leave(PyObject* /*marker*/, PyObject* span) {
  end_range(static_cast<OpenSpan*>(python()->PyLong_AsVoidPtr(span)));
  return Reference::borrowed(python()->_Py_NoneStruct).leak();
}

// Running Python code also runs the program's signal handlers, and what they raise is the program's.
void raise_later() {
  static std::array<PyObject*, 3> raised;
  python()->PyErr_Fetch(raised.data(), &raised[1], &raised[2]);
  python()->Py_AddPendingCall(
      [](void*) { return python()->PyErr_Restore(raised[0], raised[1], raised[2]), -1; }, nullptr);
}

bool hook_code(PyObject* function, Marker& marker) {
  constexpr int kNoArguments = 4;
  constexpr int kOneArgument = 8;
  constexpr int kFileInput = 257;
  static PyMethodDef enter_method{"enter", enter, kNoArguments, nullptr};
  static PyMethodDef leave_method{"leave", leave, kOneArgument, nullptr};
  const Python& py = *python();
  const Reference scope(py.PyDict_New());
  const Reference address(py.PyLong_FromVoidPtr(&marker));
  const Reference on_enter(py.PyCFunction_NewEx(&enter_method, address.get(), nullptr));
  const Reference on_leave(py.PyCFunction_NewEx(&leave_method, address.get(), nullptr));
  if (!scope || !on_enter || !on_leave) return false;
  const Reference defined(
      py.PyRun_StringFlags(torchprof_trampoline, kFileInput, scope.get(), scope.get(), nullptr));
  const Reference install = scope.item("install");
  if (!install) return false;
  PyObject* result =
      py.PyObject_CallFunctionObjArgs(install.get(), function, on_enter.get(), on_leave.get(), nullptr);
  if (result == nullptr) raise_later();
  return Reference(result).get() == function;
}

int on_profile_event(PyObject* /*closure*/, PyObject* frame, int event, PyObject* /*argument*/) {
  constexpr int kReturn = 3;
  bool waiting = false;
  for (Marker& marker : markers()) {
    if (event == kReturn && marker.first_frame == frame) {
      marker.first_frame = nullptr;
      end_range(marker.first_span);
    }
    waiting |= marker.first_frame != nullptr;
  }
  if (!waiting) python()->PyEval_SetProfile(nullptr, nullptr);
  return 0;
}

// The first operator that could find the function may be inside its first call. Only a profile hook sees that
// call return, so one is set until then.
void catch_running_call(const Reference& code, Marker& marker) {
  PyObject* outermost = nullptr;
  for (Reference frame = Reference::borrowed(python()->PyEval_GetFrame()); frame; frame = frame.caller()) {
    if (frame.attribute("f_code").get() == code.get()) outermost = frame.get();
  }
  if (outermost == nullptr) return;
  const Reference get_hook = Reference::borrowed(python()->PySys_GetObject("getprofile"));
  const bool free =
      get_hook && Reference(python()->PyObject_CallFunctionObjArgs(get_hook.get(), nullptr)).get() ==
                      python()->_Py_NoneStruct;
  OpenSpan* span = begin_range(marker.name);
  if (!free) return end_range(span);
  marker.first_frame = outermost;
  marker.first_span = span;
  python()->PyEval_SetProfile(on_profile_event, nullptr);
}

void look_for(size_t which) {
  Marker& marker = markers()[which];
  Reference function = find_python_object(std::string_view(marker.name).substr(kPythonMarkerPrefix.size()));
  if (!function) return;
  marker.missing = false;
  if (const std::string_view problem = why_not_a_marker(function); !problem.empty()) {
    note(marker.name + " cannot mark anything: " + std::string(problem) + ".");
  } else {
    const Reference code = innermost_code(function);
    if (python()->minor_version != 11) {
      hook_vectorcall(function.get(), which);
    } else if (!hook_code(function.get(), marker)) {
      note(marker.name + " could not be hooked.");
    }
    catch_running_call(code, marker);
  }
  if (--missing_python_markers == 0 && open_recording() != nullptr) this_conductor.load()->need_operators(-1);
}

}  // namespace

void prepare_python_markers() {
  const Settings& settings = startup().settings;
  const std::array<std::string, 2> names = {
      settings.step, settings.schedule.inside == settings.step ? "" : settings.schedule.inside};
  for (size_t which = 0; which < names.size(); ++which) {
    if (!names[which].starts_with(kPythonMarkerPrefix)) continue;
    if (python() == nullptr)
      return note("A py: marker needs CPython 3.10 or later, which this process is not.");
    markers()[which] = {names[which], true};
    ++missing_python_markers;
  }
  if (python_markers_are_missing() && open_recording() != nullptr) this_conductor.load()->need_operators(1);
}

void look_for_python_markers() {
  // A misspelt name must not slow the whole job.
  static std::atomic<uint64_t> looks = 0;
  if (const uint64_t count = ++looks; count > kOpeningEvents && count % 256 != 0) return;
  const Interpreter interpreter;
  for (size_t which = 0; interpreter && which < markers().size(); ++which) {
    if (markers()[which].missing) look_for(which);
  }
}

}  // namespace torchprof
