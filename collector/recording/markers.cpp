#include "collector/recording/markers.h"

#include "collector/base/text.h"
#include "collector/recording/server_steps.h"

namespace torchprof {
namespace {

// The first matching pattern wins. kRoutine ranges repeat, but must not be mistaken for step markers.
constexpr auto kKnownNames = std::to_array<std::pair<std::string_view, KnownName>>({
    {"Optimizer.step#*", KnownName::kOptimizer},
    {"enumerate(DataLoader)#*", KnownName::kFetch},
    {"ProfilerStep#*", KnownName::kProfilerStep},
    {"Optimizer.zero_grad#*", KnownName::kRoutine},
    {"enumerate(DataPipe)#*", KnownName::kRoutine},
    {"torch.compile: *", KnownName::kRoutine},
    {"*(dynamo_timed)", KnownName::kRoutine},
    {"gloo:send*", KnownName::kRoutine},
    {"gloo:recv*", KnownName::kRoutine},
    {"nccl:send*", KnownName::kRoutine},
    {"nccl:recv*", KnownName::kRoutine},
    {"gloo:*", KnownName::kCollective},
    {"nccl:*", KnownName::kCollective},
    {"mpi:*", KnownName::kCollective},
    {"ucc:*", KnownName::kCollective},
});

// Works for py: markers too, because the range of a marked Python function has the marker's name.
bool matches_marker(std::string_view marker, std::string_view name) {
  return !marker.empty() && matches_pattern(marker, name);
}

}  // namespace

NameRole Markers::role_of(std::string_view name, SpanKind kind) const {
  const KnownName of_operator = name == "record_param_comms" ? KnownName::kCollectiveCall : KnownName::kNone;
  return {kind == SpanKind::kRange ? known_name_of(name) : of_operator, matches_marker(step, name),
          matches_marker(inside, name)};
}

KnownName known_name_of(std::string_view range_name) {
  for (const auto& [pattern, known_name] : kKnownNames) {
    if (matches_pattern(pattern, range_name)) return known_name;
  }
  return server_step_of(range_name) != nullptr ? KnownName::kServerStep : KnownName::kNone;
}

bool is_compilers_frame(std::string_view file, std::string_view function) {
  // Ignore <module> frames: in some PyTorch versions, importing the compiler also runs operators.
  return function != "<module>" &&
         (file.ends_with("_dynamo/convert_frame.py") || file.ends_with("_inductor/compile_fx.py"));
}

bool is_import_frame(std::string_view file) { return file.starts_with("<frozen importlib._bootstrap"); }

bool is_valid_marker(std::string_view marker) {
  if (!marker.starts_with(kPythonMarkerPrefix)) return !marker.empty();
  const auto parts = split(marker.substr(kPythonMarkerPrefix.size()), '.');
  return parts.size() >= 2 && std::ranges::none_of(parts, [](std::string_view part) {
           return part.empty() || part.find_first_of(" *:()/") != std::string_view::npos;
         });
}

bool matches_pattern(std::string_view pattern, std::string_view name) {
  size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == name;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  name.remove_prefix(star);
  for (pattern.remove_prefix(star + 1); (star = pattern.find('*')) != std::string_view::npos;
       pattern.remove_prefix(star + 1)) {
    const size_t found = name.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    name.remove_prefix(found + star);
  }
  return name.ends_with(pattern);
}

}  // namespace torchprof
