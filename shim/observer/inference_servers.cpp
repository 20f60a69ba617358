#include "shim/observer/inference_servers.h"

#include "collector/base/errno_guard.h"
#include "shim/python/calls.h"
#include "shim/spans/spans.h"

namespace torchprof {
namespace {

FunctionHook vllm_execute{"vllm.v1.worker.gpu_worker", "Worker.execute_model", true};
FunctionHook vllm_sample{"vllm.v1.worker.gpu_worker", "Worker.sample_tokens", true};
FunctionHook sglang_run{"sglang.srt.managers.scheduler", "Scheduler.run_batch", true};

// The range of a batch whose tokens vLLM has yet to sample.
[[gnu::tls_model("initial-exec")]] thread_local OpenSpan* unsampled_batch;

// Returns "" for a SchedulerOutput without work. A request is in its prefill until it has an output token.
std::string name_vllm_batch(const Reference& output) {
  const long tokens = output.attribute("total_num_scheduled_tokens").integer().value_or(0);
  if (tokens == 0) return "";
  const Reference scheduled = output.attribute("num_scheduled_tokens");
  long prefills = 0;
  long prefill_tokens = 0;
  const auto add_prefill = [&](const Reference& id) {
    ++prefills;
    prefill_tokens += scheduled.item(std::string(id.text()).c_str()).integer().value_or(0);
  };
  const Reference fresh = output.attribute("scheduled_new_reqs");
  for (ssize_t i = 0; i < fresh.size(); ++i) add_prefill(fresh.element(i).attribute("req_id"));
  const Reference cached = output.attribute("scheduled_cached_reqs");
  const Reference outputs = cached.attribute("num_output_tokens");
  for (ssize_t i = 0; i < outputs.size(); ++i) {
    if (outputs.element(i).integer() == 0) add_prefill(cached.attribute("req_ids").element(i));
  }
  return "execute_context_" + std::to_string(prefills) + "(" + std::to_string(prefill_tokens) +
         ")_generation_" + std::to_string(scheduled.size() - prefills) + "(" +
         std::to_string(tokens - prefill_tokens) + ")";
}

std::string name_sglang_batch(const Reference& batch) {
  const std::string mode(batch.attribute("forward_mode").attribute("_name_").text());
  if (mode.empty()) return "";
  const std::optional<long> tokens = batch.attribute("extend_num_tokens").integer();
  return "step[" + mode + " bs=" + std::to_string(batch.attribute("reqs").size()) +
         (mode == "EXTEND" && tokens ? " toks=" + std::to_string(*tokens) : "") + "]";
}

// The batch is the first argument after `self`.
OpenSpan* begin_batch(PyObject* const* arguments, size_t count, PyObject* keywords,
                      std::string (*name_of)(const Reference&)) {
  const ErrnoGuard guard;
  const ssize_t all = static_cast<ssize_t>(count & kArgumentCountMask) + Reference::borrowed(keywords).size();
  const std::string name = all > 1 ? name_of(Reference::borrowed(arguments[1])) : "";
  return name.empty() ? nullptr : begin_range(name);
}

// execute_model() returns None if the batch goes on in sample_tokens().
PyObject* execute_vllm_batch(PyObject* function, PyObject* const* arguments, size_t count,
                             PyObject* keywords) {
  end_range(std::exchange(unsampled_batch, nullptr));
  OpenSpan* span = begin_batch(arguments, count, keywords, name_vllm_batch);
  PyObject* result = vllm_execute.original(function, arguments, count, keywords);
  if (result == python()->_Py_NoneStruct && vllm_sample.original != nullptr) {
    unsampled_batch = span;
  } else {
    end_range(span);
  }
  return result;
}

PyObject* sample_vllm_batch(PyObject* function, PyObject* const* arguments, size_t count,
                            PyObject* keywords) {
  PyObject* result = vllm_sample.original(function, arguments, count, keywords);
  end_range(std::exchange(unsampled_batch, nullptr));
  return result;
}

PyObject* run_sglang_batch(PyObject* function, PyObject* const* arguments, size_t count, PyObject* keywords) {
  OpenSpan* span = begin_batch(arguments, count, keywords, name_sglang_batch);
  PyObject* result = sglang_run.original(function, arguments, count, keywords);
  end_range(span);
  return result;
}

}  // namespace

bool hook_inference_servers() {
  const std::array settled = {vllm_execute.set(execute_vllm_batch), vllm_sample.set(sample_vllm_batch),
                              sglang_run.set(run_sglang_batch)};
  return std::ranges::all_of(settled, std::identity());
}

}  // namespace torchprof
