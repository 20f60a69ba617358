#include "launcher/runs/task_report.h"

#include <fmt/format.h>

#include "launcher/runs/render_lock.h"
#include "launcher/runs/render_run.h"
#include "report/io/readable.h"
#include "report/read/recording/load_run.h"

namespace torchprof {
namespace {

// The processes that are alive at the task's end are shown as having finished then.
void narrow_to_task(std::vector<RecordingInfo>& files, const TaskPeriod& task) {
  std::erase_if(files, [&](const RecordingInfo& info) {
    return info.header.first_anchor.ticks > task.time.end ||
           std::max(info.last_anchor.ticks, info.header.sealed) < task.time.begin;
  });
  for (RecordingInfo& info : files) {
    FileHeader& header = info.header;
    info.period = task.time;
    if (info.running() || header.sealed > task.time.end || header.pid == task.pid) {
      header.sealed = task.time.end;
      header.reaped = header.step_begin = Ticks{};
      header.exit_status_plus_one = 1;
    }
    if (header.pid != task.pid || info.path.extension() == kSampleSuffix) continue;
    header.step_source = task.step_source;
    header.step_marker = task.step_marker;
    header.step_numbering = task.step_numbering;
  }
}

}  // namespace

void publish_task_report(const std::filesystem::path& run, const TaskPeriod& task,
                         const Destination& destination) {
  const std::filesystem::path tasks = run / "tasks";
  const std::filesystem::path folder =
      tasks / fmt::format("{}-{}", task.pid, static_cast<uint64_t>(task.time.begin));
  std::filesystem::create_directories(folder);
  RenderLock lock = acquire_render_lock(tasks);
  RunFolder files = list_run(run);
  narrow_to_task(files.recordings, task);
  narrow_to_task(files.sample_files, task);
  Source source = open_run(files);
  if (task.other_tasks > 0) {
    source.notices.push_back(
        fmt::format("The worker ran {} at the same time as this one, and this report includes whatever they "
                    "ran meanwhile.",
                    counted(task.other_tasks, "other task")));
  }
  const RenderedReport report = render_report(source, folder);
  lock.reset();
  publish({destination, report, files});
  // A worker may run any number of tasks.
  std::filesystem::remove_all(folder);
}

}  // namespace torchprof
