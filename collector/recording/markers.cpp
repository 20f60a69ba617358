#include "collector/recording/markers.h"

#include "collector/base/text.h"

namespace torchprof {
namespace {

// The first that matches counts. Routine ranges repeat, but say nothing about where a step is.
constexpr auto kLandmarks = std::to_array<std::pair<std::string_view, Landmark>>({
    {"Optimizer.step#*", Landmark::kOptimizer},
    {"enumerate(DataLoader)#*", Landmark::kFetch},
    {"ProfilerStep#*", Landmark::kProfilerStep},
    {"Optimizer.zero_grad#*", Landmark::kRoutine},
    {"enumerate(DataPipe)#*", Landmark::kRoutine},
    {"torch.compile: *", Landmark::kRoutine},
    {"*(dynamo_timed)", Landmark::kRoutine},
    {"gloo:send*", Landmark::kRoutine},
    {"gloo:recv*", Landmark::kRoutine},
    {"nccl:send*", Landmark::kRoutine},
    {"nccl:recv*", Landmark::kRoutine},
    {"gloo:*", Landmark::kCollective},
    {"nccl:*", Landmark::kCollective},
    {"mpi:*", Landmark::kCollective},
    {"ucc:*", Landmark::kCollective},
});

// A Python function's range is named as its marker is.
bool matches_marker(std::string_view marker, std::string_view name) {
  return !marker.empty() && matches_pattern(marker, name);
}

}  // namespace

Role Markers::role_of(std::string_view name, SpanKind kind) const {
  const Landmark of_operator = name == "record_param_comms" ? Landmark::kCollectiveCall : Landmark::kNone;
  return {kind == SpanKind::kRange ? landmark_of(name) : of_operator, matches_marker(step, name),
          matches_marker(inside, name)};
}

Landmark landmark_of(std::string_view range_name) {
  for (const auto& [pattern, landmark] : kLandmarks) {
    if (matches_pattern(pattern, range_name)) return landmark;
  }
  return Landmark::kNone;
}

bool is_compilers_frame(std::string_view file, std::string_view function) {
  // Merely importing the compiler runs operators too, in some versions.
  return function != "<module>" &&
         (file.ends_with("_dynamo/convert_frame.py") || file.ends_with("_inductor/compile_fx.py"));
}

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
