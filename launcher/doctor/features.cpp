#include "launcher/doctor/features.h"

#include "collector/base/host.h"
#include "report/io/json_value.h"

namespace torchprof {
namespace {

// These figures follow from program.py.
constexpr int64_t kSteps = 5;
constexpr int64_t kLayerFlops = kSteps * 2 * 16 * 64 * 32;
constexpr int64_t kTensorBytes = (16 * 64 + 64 * 32) * 4;  // the batch and the weights

JsonValue read_summary(const Trial& trial) { return parse_json(read_small_file(trial.run / "summary.json")); }

// Returns the sum of `column` over the table's rows whose `key` ends with `suffix`.
int64_t sum_rows(const JsonValue& table, const char* column, const char* key, std::string_view suffix) {
  int64_t total = 0;
  for (const JsonValue& row : table.children) {
    if (row.at(key).text.ends_with(suffix))
      total += static_cast<int64_t>(parse_number<double>(row.at(column).text).value_or(0));
  }
  return total;
}

constexpr std::string_view kTorchRemedy =
    "use a release of PyTorch that this torchprof supports, or a newer torchprof";
constexpr std::string_view kPythonRemedy = "use CPython 3.10 to 3.14, with the GIL";

struct Feature {
  std::string_view topic;
  std::string_view description;
  std::string_view remedy;
  bool (*works)(const JsonValue&);
};

constexpr auto kFeatures = std::to_array<Feature>({
    {"steps", "5 steps, marked by a range", kTorchRemedy,
     [](const JsonValue& summary) { return std::ssize(summary.at("steps").children) == kSteps; }},
    {"shapes", "the layer's exact FLOPs", kTorchRemedy,
     [](const JsonValue& summary) {
       return sum_rows(summary.at("ops"), "flops", "name", "aten::addmm") == kLayerFlops;
     }},
    {"lines", "the program's calling lines", kPythonRemedy,
     [](const JsonValue& summary) {
       return sum_rows(summary.at("lines"), "count", "file", "program.py") >= kSteps;
     }},
    {"modules", "the layer's calls, by module", kPythonRemedy,
     [](const JsonValue& summary) {
       return sum_rows(summary.at("modules"), "count", "type", "Linear") == kSteps;
     }},
    {"memory", "the tensors' peak", kTorchRemedy,
     [](const JsonValue& summary) {
       return sum_rows(summary.at("memory"), "peak_bytes", "device", "") >= kTensorBytes;
     }},
});

void check_gpu(const Trial& trial, const JsonValue& summary, bool cuda, Checklist& checklist) {
  const std::string gpu = trial.fact("gpu");
  const int64_t kernels = sum_rows(summary.at("kernels"), "count", "name", "");
  if (!cuda) {
    checklist.note("GPU", "not tried, since TORCHPROF_CUDA is off or light");
  } else if (trial.fact("cuda").empty()) {
    checklist.note("GPU", "not tried: this PyTorch was not built for CUDA");
  } else if (gpu.empty()) {
    checklist.note("GPU", "not tried: PyTorch sees no GPU",
                   "if there is one, check nvidia-smi, CUDA_VISIBLE_DEVICES and a container's --gpus");
  } else if (kernels >= kSteps) {
    checklist.pass("GPU", fmt::format("{} kernels on {}", kernels, gpu));
  } else {
    checklist.fail("GPU", "no kernels were recorded on " + gpu,
                   "stop any other GPU profiler, and update a driver older than CUDA " + trial.fact("cuda") +
                       "; or set TORCHPROF_CUDA=off to profile the CPU alone");
  }
}

}  // namespace

bool was_profiled(const Trial& trial) {
  return std::filesystem::exists(trial.run / "report.html") &&
         !names_in_folder(trial.run / "traces").empty() &&
         sum_rows(read_summary(trial).at("ops"), "count", "name", "aten::addmm") == kSteps;
}

void check_features(const Trial& trial, bool cuda, Checklist& checklist) {
  const JsonValue summary = read_summary(trial);
  for (const Feature& feature : kFeatures) {
    if (feature.works(summary)) {
      checklist.pass(feature.topic, feature.description);
    } else {
      checklist.fail(feature.topic, fmt::format("the report lacks {}", feature.description), feature.remedy);
    }
  }
  check_gpu(trial, summary, cuda, checklist);
  for (const JsonValue& notice : summary.at("notices").children) checklist.note("report", notice.text);
}

}  // namespace torchprof
