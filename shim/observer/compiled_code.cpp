#include "shim/observer/compiled_code.h"

#include <map>
#include <set>

#include "collector/base/errno_guard.h"
#include "collector/base/host.h"
#include "collector/recording/compiled_code_records.h"
#include "shim/observer/observer.h"
#include "shim/process/process_recording.h"
#include "shim/process/startup.h"
#include "shim/python/calls.h"
#include "shim/python/frames.h"

namespace torchprof {
namespace {

constexpr std::string_view kGeneratedPrefix = "torch._inductor.runtime.compile_tasks.";
constexpr size_t kMaxFileBytes = 64 << 20;
constexpr size_t kMaxNodes = 1'000'000;

// Dynamo passes every graph to its backend through this method.
FunctionHook graph_hook{"torch._dynamo.repro.after_dynamo", "WrapBackendDebug.__call__"};

template <typename Visit>
void each_item(const Reference& dictionary, Visit visit) {
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (ssize_t at = 0; dictionary && python()->PyDict_Next(dictionary.get(), &at, &key, &value) != 0;)
    visit(Reference::borrowed(key), Reference::borrowed(value));
}

void store(CompiledCodePart part, std::string_view text) {
  RecordingWriter* recording = existing_recording();
  for (; recording != nullptr && !text.empty(); part = CompiledCodePart::kMore) {
    const std::string_view piece = text.substr(0, kMaxTextLength);
    if (recording->journal().append_text(Tag::kCompiledCode, piece, static_cast<uint8_t>(part)) == nullptr)
      return;
    text.remove_prefix(piece.size());
  }
}

// The source text in PyTorch's stack trace is left out, because it may hold secrets.
std::string trace_of(std::string_view stack_trace) {
  if (stack_trace.empty()) return {};
  std::string trace = hexadecimal(hash_text(stack_trace));
  for (const std::string_view line : split(stack_trace, '\n')) {
    if (trim(line).starts_with("File \"")) trace.append(1, kTraceSeparator).append(trim(line));
  }
  return trace;
}

void record_graph(const Reference& graph_module) {
  const Reference root = graph_module.attribute("_graph").attribute("_root");
  std::string text;
  Reference node = root.attribute("_next");
  for (size_t count = 0; node && node.get() != root.get() && count < kMaxNodes;
       ++count, node = node.attribute("_next")) {
    const Reference meta = node.attribute("meta");
    const std::string trace = trace_of(meta.item("stack_trace").text());
    if (trace.empty() || node.attribute("op").text() == "placeholder") continue;
    text.append(node.attribute("name").text()).append("\t").append(trace);
    each_item(meta.item("nn_module_stack"), [&](const Reference& /*key*/, const Reference& module) {
      const Reference type = module.element(1);
      text.append("\t").append(module.element(0).text()).append("\t");
      if (type.is_a(python()->PyType_Type)) text.append(name_of_type(type.get()));
    });
    text += '\n';
  }
  store(CompiledCodePart::kGraph, text);
}

PyObject* compile_graph(PyObject* function, PyObject* const* arguments, size_t count, PyObject* keywords) {
  if (const GilGuard gil; gil && (count & kArgumentCountMask) >= 2) {
    const ErrnoGuard guard;
    record_graph(Reference::borrowed(arguments[1]));
  }
  return graph_hook.original(function, arguments, count, keywords);
}

// A generated file holds each kernel's source between triple quotes.
std::string without_kernel_sources(std::string_view source) {
  std::string kept;
  bool in_kernel = false;
  for (const std::string_view line : split(source, '\n')) {
    const bool has_quotes = line.find("'''") != std::string_view::npos;
    in_kernel ^= has_quotes && line.find("'''") == line.rfind("'''");
    if (!in_kernel && !has_quotes && !line.starts_with("#   ")) kept.append(line);
    kept += '\n';
  }
  return kept;
}

void record_wrapper(const std::string& path) {
  const Reference line_map = imported_modules()
                                 .item("torch._inductor.codecache")
                                 .attribute("PyCodeCache")
                                 .attribute("linemaps")
                                 .item(path.c_str());
  std::string text = path + "\n";
  for (ssize_t i = 0; const std::optional<long> line = line_map.element(0).element(i).integer(); ++i)
    text.append(std::to_string(*line))
        .append("\t")
        .append(trace_of(line_map.element(1).element(i).text()))
        .append("\n");
  store(CompiledCodePart::kWrapper,
        text + "\n" + without_kernel_sources(read_small_file(path, kMaxFileBytes)));
}

struct CpuKernel {
  std::string name;
  BuiltinCall* original = nullptr;
};

// Each kernel is the only function of its module, which is the key. Changed only under the GIL.
std::map<const PyObject*, CpuKernel>& cpu_kernels() {
  static auto& kernels = *new std::map<const PyObject*, CpuKernel>;
  return kernels;
}

PyObject* run_cpu_kernel(PyObject* module, void* arguments, ssize_t count) {
  const CpuKernel& kernel = cpu_kernels()[module];
  const OwnOperator call(kernel.name.c_str());
  return kernel.original(module, arguments, count);
}

void hook_cpu_kernels(const Reference& module) {
  each_item(module.attribute("__dict__"), [](const Reference& name, const Reference& value) {
    if (BuiltinCall* original =
            name.text().starts_with("cpp_") ? hook_builtin_calls(value, run_cpu_kernel) : nullptr)
      cpu_kernels()[module_of_builtin(value)] = {std::string(name.text()), original};
  });
}

}  // namespace

bool hook_graphs() { return !startup().settings.stack || graph_hook.set(compile_graph); }

void record_generated_files() {
  if (!imported_modules().item("torch._inductor.codecache")) return;
  // A forked child has a recording of its own.
  static auto& recorded = *new std::set<std::pair<const RecordingWriter*, std::string>>;
  std::vector<Reference> added;
  each_item(imported_modules(), [&](const Reference& name, const Reference& module) {
    if (name.text().starts_with(kGeneratedPrefix) &&
        recorded.emplace(existing_recording(), name.text()).second)
      added.push_back(module);
  });
  for (const Reference& module : added) {
    // Each Triton kernel has a module too. Only a graph's module has this function.
    if (!module.attribute("call")) continue;
    hook_cpu_kernels(module);
    if (startup().settings.stack) record_wrapper(std::string(module.attribute("__file__").text()));
  }
}

}  // namespace torchprof
