#include "launcher/doctor/features.h"

#include <rapidjson/reader.h>

#include <map>

#include "collector/base/host.h"

namespace torchprof {
namespace {

constexpr int64_t kSteps = 5;
constexpr int64_t kLayerFlops = kSteps * 2 * 16 * 64 * 32;
constexpr int64_t kTensorBytes = (16 * 64 + 64 * 32) * 4;  // the batch and the weights

// The top-level tables, with their rows' own values as text. RapidJSON's DOM would be simpler, but that of
// its last release does not compile with current compilers.
class WrittenSummary : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, WrittenSummary> {
 public:
  using Row = std::map<std::string, std::string>;

  explicit WrittenSummary(const Trial& trial) {
    const std::string text = read_small_file(trial.run / "summary.json");
    rapidjson::StringStream stream(text.c_str());
    if (rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag>(stream, *this).IsError())
      tables_.clear();
  }

  // A row that is a bare string has it under the empty key.
  [[nodiscard]] std::vector<Row> rows(const std::string& table) const {
    return tables_.contains(table) ? tables_.at(table) : std::vector<Row>();
  }

  // The sum of `column` over the rows whose `key` ends with `ending`.
  [[nodiscard]] int64_t sum(const char* table, const char* column, const char* key,
                            std::string_view ending) const {
    int64_t total = 0;
    for (Row& row : rows(table)) {
      if (row[key].ends_with(ending))
        total += static_cast<int64_t>(parse_number<double>(row[column]).value_or(0));
    }
    return total;
  }

  bool StartObject() {
    if (open_ == "{[") tables_[table_].emplace_back();
    return open_ += '{', true;
  }
  bool StartArray() { return open_ += '[', true; }
  bool EndObject(unsigned /*members*/) { return open_.pop_back(), true; }
  bool EndArray(unsigned /*elements*/) { return open_.pop_back(), true; }
  bool Key(const char* text, unsigned size, bool /*copy*/) {
    return (open_ == "{" ? table_ : key_).assign(text, size), true;
  }
  bool String(const char* text, unsigned size, bool /*copy*/) {
    if (open_ == "{[") tables_[table_].push_back({{"", std::string(text, size)}});
    if (open_ == "{[{") tables_[table_].back()[key_].assign(text, size);
    return true;
  }

 private:
  std::map<std::string, std::vector<Row>> tables_;
  std::string open_;  // the brackets around the parser's place
  std::string table_;
  std::string key_;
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
  for (const WrittenSummary::Row& notice : summary.rows("notices")) checklist.note("report", notice.at(""));
}

}  // namespace torchprof
