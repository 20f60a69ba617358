#include "launcher/doctor/features.h"

#include <rapidjson/document.h>

#include "collector/host.h"

namespace torchprof {
namespace {

constexpr int64_t kSteps = 5;
constexpr int64_t kLayerFlops = kSteps * 2 * 16 * 64 * 32;
constexpr int64_t kTensorBytes = (16 * 64 + 64 * 32) * 4;  // the batch and the weights

class WrittenSummary {
 public:
  explicit WrittenSummary(const Trial& trial) {
    document_.Parse(read_small_file(trial.run / "summary.json").c_str());
  }

  [[nodiscard]] std::vector<const rapidjson::Value*> rows(const char* table) const {
    std::vector<const rapidjson::Value*> found;
    if (const rapidjson::Value* list = member(document_, table); list != nullptr && list->IsArray()) {
      for (const rapidjson::Value& row : list->GetArray()) found.push_back(&row);
    }
    return found;
  }

  // The sum of `column` over the rows whose `key` ends with `ending`.
  [[nodiscard]] int64_t sum(const char* table, const char* column, const char* key,
                            std::string_view ending) const {
    int64_t total = 0;
    for (const rapidjson::Value* row : rows(table)) {
      const rapidjson::Value* name = member(*row, key);
      const rapidjson::Value* number = member(*row, column);
      if (name == nullptr || !name->IsString() || number == nullptr || !number->IsNumber()) continue;
      if (std::string_view(name->GetString()).ends_with(ending))
        total += static_cast<int64_t>(number->GetDouble());
    }
    return total;
  }

 private:
  static const rapidjson::Value* member(const rapidjson::Value& object, const char* name) {
    return object.IsObject() && object.HasMember(name) ? &object[name] : nullptr;
  }

  rapidjson::Document document_;
};

constexpr std::string_view kOtherTorch =
    "use a release of PyTorch that this torchprof knows, or a newer torchprof";
constexpr std::string_view kOtherPython = "use CPython 3.10 to 3.14, with the GIL";

struct Feature {
  std::string_view topic;
  std::string_view promise;
  std::string_view remedy;
  bool (*works)(const WrittenSummary&);
};

constexpr auto kFeatures = std::to_array<Feature>({
    {"steps", "5 steps, marked by a range", kOtherTorch,
     [](const WrittenSummary& summary) { return std::ssize(summary.rows("steps")) == kSteps; }},
    {"shapes", "the layer's exact FLOPs", kOtherTorch,
     [](const WrittenSummary& summary) {
       return summary.sum("ops", "flops", "name", "aten::addmm") == kLayerFlops;
     }},
    {"lines", "the program's calling lines", kOtherPython,
     [](const WrittenSummary& summary) {
       return summary.sum("lines", "count", "file", "program.py") >= kSteps;
     }},
    {"modules", "the layer's calls, by module", kOtherPython,
     [](const WrittenSummary& summary) {
       return summary.sum("modules", "count", "type", "Linear") == kSteps;
     }},
    {"memory", "the tensors' peak", kOtherTorch,
     [](const WrittenSummary& summary) {
       return summary.sum("memory", "peak_bytes", "device", "") >= kTensorBytes;
     }},
});

void check_gpu(const Trial& trial, const WrittenSummary& summary, bool cuda, Checklist& checklist) {
  const std::string gpu = trial.told("gpu");
  const int64_t kernels = summary.sum("kernels", "count", "name", "");
  if (!cuda) {
    checklist.note("GPU", "not tried, since TORCHPROF_CUDA is off");
  } else if (trial.told("cuda").empty()) {
    checklist.note("GPU", "not tried: this PyTorch was not built for CUDA");
  } else if (gpu.empty()) {
    checklist.note("GPU", "not tried: PyTorch sees no GPU",
                   "if there is one, check nvidia-smi, CUDA_VISIBLE_DEVICES and a container's --gpus");
  } else if (kernels >= kSteps) {
    checklist.pass("GPU", fmt::format("{} kernels on {}", kernels, gpu));
  } else {
    checklist.fail("GPU", "no kernels were recorded on " + gpu,
                   "stop any other GPU profiler, and update a driver older than CUDA " + trial.told("cuda") +
                       "; or set TORCHPROF_CUDA=off to profile the CPU alone");
  }
}

}  // namespace

bool was_profiled(const Trial& trial) {
  return std::filesystem::exists(trial.run / "report.html") &&
         !names_in_folder(trial.run / "traces").empty() &&
         WrittenSummary(trial).sum("ops", "count", "name", "aten::addmm") == kSteps;
}

void check_features(const Trial& trial, bool cuda, Checklist& checklist) {
  const WrittenSummary summary(trial);
  for (const Feature& feature : kFeatures) {
    if (feature.works(summary)) {
      checklist.pass(feature.topic, feature.promise);
    } else {
      checklist.fail(feature.topic, fmt::format("the report lacks {}", feature.promise), feature.remedy);
    }
  }
  check_gpu(trial, summary, cuda, checklist);
  for (const rapidjson::Value* notice : summary.rows("notices")) {
    if (notice->IsString()) checklist.note("report", notice->GetString());
  }
}

}  // namespace torchprof
