#include "report/read/trace/categories.h"

#include "collector/base/text.h"
#include "collector/recording/markers.h"

namespace torchprof {
namespace {

constexpr auto kCategories = std::to_array<std::pair<std::string_view, Category>>({
    {"cpu_op", SpanKind::kOperator},
    {"cuda_runtime", CallKind::kRuntime},
    {"kernel", DeviceEventKind::kKernel},
    {"user_annotation", SpanKind::kRange},
    {"cuda_driver", CallKind::kDriver},
    {"gpu_memcpy", DeviceEventKind::kCopy},
    {"gpu_memset", DeviceEventKind::kMemset},
    {"cuda_sync", DeviceEventKind::kSync},
    {"overhead", CallKind::kOverhead},
    // Category names used until 2022.
    {"Operator", SpanKind::kOperator},
    {"Runtime", CallKind::kRuntime},
    {"Kernel", DeviceEventKind::kKernel},
    {"Memcpy", DeviceEventKind::kCopy},
    {"Memset", DeviceEventKind::kMemset},
});

// Events that category_of() does not classify, and whose absence changes no figure: Python frames are read
// elsewhere, and the others repeat or describe events that are read.
constexpr auto kRedundantCategories = std::to_array<std::string_view>(
    {"python_function", "gpu_user_annotation", "Trace", "cuda_event", "external_correlation",
     "cuda_profiler_range", "nn_module", "python_sample", "python_gc", "request"});

// Old PyTorch versions gave ranges the same category as operators.
bool is_really_a_range(std::string_view category, std::string_view name, const Fields& args) {
  if (name.find("::") != std::string_view::npos) return false;
  if (known_name_of(name) != KnownName::kNone) return true;
  return category == "Operator" && args.integer("Sequence number").value_or(-1) < 0 &&
         name.find("Backward") == std::string_view::npos && name != "record_param_comms";
}

}  // namespace

std::optional<Category> category_of(const Fields& event, const Fields& args) {
  if (event.text("ph") != "X") return std::nullopt;
  const std::string_view text = event.text("cat");
  // A PyTorch that was built without Kineto writes no categories.
  if (text.empty() && event.text("pid") == "CPU functions")
    return is_really_a_range("Operator", event.text("name"), args) ? SpanKind::kRange : SpanKind::kOperator;
  for (const auto& [label, category] : kCategories) {
    if (text != label) continue;
    const bool range =
        category == Category(SpanKind::kOperator) && is_really_a_range(text, event.text("name"), args);
    return range ? SpanKind::kRange : category;
  }
  // Kineto's other back ends differ from CUDA's only in these prefixes, as in xpu_runtime.
  if (text.ends_with("_runtime")) return CallKind::kRuntime;
  if (text.ends_with("_driver")) return CallKind::kDriver;
  return std::nullopt;
}

bool is_unread_work(const Fields& event) {
  const std::string_view phase = event.text("ph");
  return (phase == "X" || phase == "B") &&
         std::ranges::find(kRedundantCategories, event.text("cat")) == kRedundantCategories.end();
}

int64_t id_of(const Fields& event, Key key) {
  if (const std::optional<int64_t> id = event.integer(key)) return *id;
  return static_cast<int64_t>(hash_text(event.text(key)) >> 34) + (int64_t{1} << 30);
}

std::optional<Interval> interval_of(const Fields& event) {
  const std::optional<Nanos> start = event.time("ts");
  const std::optional<Nanos> length = event.time("dur");
  constexpr std::chrono::years kMaxDuration(1);
  if (!start || !length || *length < Nanos() || *length > kMaxDuration) return std::nullopt;
  return Interval{*start, *start + *length};
}

}  // namespace torchprof
