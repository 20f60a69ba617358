#include "shim/observer/notebook_cells.h"

#include "collector/base/errno_guard.h"
#include "collector/base/secrets.h"
#include "collector/base/text.h"
#include "shim/process/process_recording.h"
#include "shim/process/startup.h"
#include "shim/python/calls.h"
#include "shim/python/layout.h"

namespace torchprof {
namespace {

// IPython's dictionary from file names to cell numbers, which only grows. Its reference is leaked, so that
// its size can be read even after Python is finalised.
std::atomic<PyObject*> cell_numbers;
std::atomic<ssize_t> cells_recorded;

std::string masked_source(const std::string& file) {
  const Reference lines =
      imported_modules().item("linecache").attribute("cache").item(file.c_str()).element(2);
  std::string source;
  for (ssize_t i = 0; source.size() < kMaxTextLength && lines.element(i); ++i)
    source += lines.element(i).text();
  const std::string without_literals = mask_literals(source);
  source.clear();
  for (const std::string_view line : split(without_literals, '\n'))
    source.append(mask_text(line)).push_back('\n');
  return source;
}

[[gnu::noinline]] void record_cells(PyObject* numbers) {
  const ErrnoGuard guard;
  const GilGuard gil;
  RecordingWriter* recording = existing_recording();
  if (!gil || recording == nullptr) return;
  const Reference cells = Reference::borrowed(numbers).for_iterating();
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (ssize_t at = 0, count = 0; cells && python()->PyDict_Next(cells.get(), &at, &key, &value) != 0;) {
    if (++count <= cells_recorded) continue;
    cells_recorded = count;
    const std::string file(Reference::borrowed(key).text());
    const long number = Reference::borrowed(value).integer().value_or(0);
    recording->journal().append_text(
        Tag::kNotebookCell,
        file + "\n" + std::to_string(number) + "\n" + (startup().settings.stack ? masked_source(file) : ""));
  }
}

}  // namespace

void find_notebook() {
  if (cell_numbers != nullptr) return;
  const Reference shell = imported_modules()
                              .item("IPython.core.interactiveshell")
                              .attribute("InteractiveShell")
                              .attribute("_instance");
  Reference numbers = shell.attribute("compile").attribute("_filename_map");
  if (numbers && type_of(numbers.get()) == type_of(imported_modules().get())) cell_numbers = numbers.leak();
}

[[gnu::hot]] void record_new_cells() {
  PyObject* numbers = cell_numbers.load(std::memory_order_relaxed);
  if (numbers == nullptr) return;
  const auto* count =
      reinterpret_cast<const ssize_t*>(reinterpret_cast<const char*>(numbers) + in_object(kObjectLength));
  if (load_acquire(*count) > cells_recorded.load(std::memory_order_relaxed)) record_cells(numbers);
}

}  // namespace torchprof
