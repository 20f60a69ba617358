#include "shim/observer/flyte_tasks.h"

#include <list>

#include "collector/base/errno_guard.h"
#include "collector/config/renderer_protocol.h"
#include "collector/recording/task_period.h"
#include "shim/process/process_recording.h"
#include "shim/process/standard_error.h"
#include "shim/process/startup.h"
#include "shim/python/calls.h"
#include "shim/reporting/renderer.h"
#include "shim/spans/span_edges.h"

namespace torchprof {
namespace {

constexpr size_t kMaxRenderers = 16;

// This coroutine runs one task, from loading its inputs to uploading its outputs. It is called with **kwargs.
FunctionHook run_task{"flyte._internal.runtime.taskrunner", "extract_download_run_upload"};

struct Task {
  TaskPeriod period;
  Destination destination;
  uint64_t polls_at_begin = 0;
  PyObject* weak_ref = nullptr;  // to an object that is freed when the task ends
};

// Accessed only under the GIL.
struct Worker {
  ClockKind clock = choose_clock();
  std::list<Task> running;
  std::vector<PyObject*> used_weak_refs;  // Python still needs each of these while its callback runs
  std::vector<Renderer*> renderers;
};
Worker* worker;

void publish(Task& task, const FileHeader& header) {
  std::erase_if(worker->renderers, [](Renderer* renderer) {
    if (!renderer->has_ended()) return false;
    delete renderer;
    return true;
  });
  if (worker->renderers.size() == kMaxRenderers)
    return print_message("tasks end faster than their reports can be made, so this one gets no tab.");
  task.period.time.end = read_ticks(worker->clock);
  task.period.step_source = load_acquire(header.step_source);
  task.period.step_marker = load_acquire(header.step_marker);
  task.period.step_numbering = load_acquire(header.step_numbering);
  Renderer* renderer =
      Renderer::start({.arguments = {"report", "--task", describe_task(task.period), startup().run.folder},
                       .destination = task.destination,
                       .lifetime = kBackgroundLifetime,
                       .keep_stderr = standard_error_is_intact(),
                       .own_process_group = true});
  if (renderer != nullptr) worker->renderers.push_back(renderer);
}

void on_task_end(void* ended) {
  const ErrnoGuard guard;
  Task& task = *static_cast<Task*>(ended);
  const RecordingWriter* recording = existing_recording();
  if (recording != nullptr && task.period.pid == getpid() && polls_by_operators != task.polls_at_begin)
    publish(task, recording->header());
  worker->used_weak_refs.push_back(task.weak_ref);
  worker->running.remove_if([&](const Task& each) { return &each == &task; });
}

void on_task_begin(const Reference& lasts_as_long, const Reference& outputs, const Reference& raw_data) {
  const ErrnoGuard guard;
  for (PyObject* used : std::exchange(worker->used_weak_refs, {})) python()->Py_DecRef(used);
  if (outputs.text().empty()) return;
  const auto others = static_cast<uint32_t>(worker->running.size());
  for (Task& other : worker->running) ++other.period.other_tasks;
  Task& task = worker->running.emplace_back(
      Task{{.pid = getpid(), .time = {read_ticks(worker->clock)}, .other_tasks = others},
           destination_of_task(outputs.text(), raw_data.attribute("path").text(),
                               imported_modules().item("sys").attribute("executable").text()),
           polls_by_operators});
  task.weak_ref = call_when_freed<on_task_end>(lasts_as_long, &task).leak();
  if (task.weak_ref == nullptr) return worker->running.pop_back();
  if (ScheduleController* controller = this_controller) {
    controller->task_begins();
    controller->request_poll();
  }
}

PyObject* begin_task(PyObject* function, PyObject* const* arguments, size_t count, PyObject* keywords) {
  PyObject* coroutine = run_task.original(function, arguments, count, keywords);
  if (const HookLock lock; coroutine != nullptr) {
    on_task_begin(Reference::borrowed(coroutine), keyword_argument(arguments, count, keywords, "output_path"),
                  keyword_argument(arguments, count, keywords, "raw_data_path"));
  }
  return coroutine;
}

// Returns null unless exactly one task is running. This looks at every object, once in the worker's life.
Reference only_running_coroutine() {
  const Reference list_objects = imported_modules().item("gc").attribute("get_objects");
  const Reference no_arguments(python()->Py_BuildValue("()"));
  if (!list_objects.is_a(python()->PyCFunction_Type) || !no_arguments) return Reference();
  const Reference objects(python()->PyObject_Call(list_objects.get(), no_arguments.get(), nullptr));
  std::vector<Reference> found;
  for (ssize_t i = 0; i < objects.size(); ++i) {
    const Reference object = objects.element(i);
    if (object.is_a(python()->PyCoro_Type) && object.attribute("__name__").text() == run_task.function)
      found.push_back(object);
  }
  return found.size() == 1 ? found.front() : Reference();
}

// A task that imports torch itself has begun before the hook could be set.
void adopt_running_task() {
  const Reference variable = imported_modules().item("flyte._context").attribute("root_context_var");
  PyObject* value = nullptr;
  if (variable) python()->PyContextVar_Get(variable.get(), nullptr, &value);
  const Reference task = Reference(value).attribute("_data").attribute("task_context");
  if (!task) return;
  // The task's context may last until the next garbage collection.
  const Reference coroutine = only_running_coroutine();
  on_task_begin(coroutine ? coroutine : task, task.attribute("output_path"), task.attribute("raw_data_path"));
}

}  // namespace

void watch_flyte_tasks() {
  // Only the worker of a reusable container imports this module.
  if (worker != nullptr || startup().settings.publish != "auto" || startup().destination ||
      !imported_modules().item("flyte._internal.runtime.rusty"))
    return;
  worker = new Worker;
  run_task.set(begin_task);
  adopt_running_task();
}

}  // namespace torchprof
