#include "report/analyse/host/step_kinds.h"

#include <cmath>

#include "collector/recording/markers.h"

namespace torchprof {
namespace {

constexpr double kMinShared = 0.6;     // the share of operator names that steps of one kind have in common
constexpr double kMaxSizeRatio = 3;    // between the tensor sizes of two inference steps of one kind
constexpr size_t kMinClusterSize = 3;  // a smaller cluster joins a larger one with the same role
constexpr size_t kMaxStepKinds = 8;

// What one step runs. For a step that was timed but not recorded, only `optimises` can be known.
struct StepWork {
  bool recorded = false;
  std::optional<bool> optimises;
  bool backward = false;
  std::vector<NameIndex> operators;  // the outermost operators, sorted and without duplicates
  double log_size = 0;               // the mean over operators of log(elements of the first input)
};

struct StepCluster {
  StepWork work;  // the work of the first member
  std::vector<size_t> members;
  Nanos median{};
};

std::optional<double> log_size_of(const Inputs& inputs) {
  if (inputs.empty() || inputs[0].kind != Input::Kind::kTensor || inputs[0].tensors.empty())
    return std::nullopt;
  double sum = 0;
  for (const int64_t size : inputs[0].tensors[0].sizes)
    sum += std::log(static_cast<double>(std::max<int64_t>(size, 1)));
  return sum;
}

bool is_optimizer_name(std::string_view name) { return known_name_of(name) == KnownName::kOptimizer; }
bool is_engine_name(std::string_view name) { return name.starts_with(kEnginePrefix); }

class StepScanner {
 public:
  explicit StepScanner(const Profile& profile) : profile_(profile), seen_in_(profile.names) {
    for (uint32_t i = 0; i < profile.inputs.size(); ++i)
      log_sizes_.push_back(log_size_of(profile.inputs[InputsIndex{i}]));
    for (const Track& track : profile.main().tracks)
      operators_.push_back(outermost_operators(track, profile.names));
  }

  StepWork work_of(const Step& step) {
    StepWork work{.recorded = profile_.recorded(step)};
    if (step.ranges) {
      work.optimises = std::ranges::any_of(
          *step.ranges, [&](const StepRange& range) { return range.calls > 0 && is_optimizer_[range.name]; });
    }
    if (!work.recorded) return work;
    work.optimises = false;
    size_t sizes = 0;
    for (size_t track = 0; track < operators_.size(); ++track) {
      const std::vector<Span>& spans = profile_.main().tracks[track].spans;
      for (auto next = std::ranges::lower_bound(operators_[track], step.start, {}, &Span::start);
           next != operators_[track].end() && (*next)->start < step.end; ++next) {
        const Span& span = **next;
        if (std::exchange(seen_in_[span.name], &step) != &step) work.operators.push_back(span.name);
        work.backward |= span.backward || is_engine_[span.name];
        for (uint32_t outer = span.parent; outer != kNoParent; outer = spans[outer].parent) {
          if (is_optimizer_[spans[outer].name]) work.optimises = true;
        }
        if (const std::optional<double> size = log_sizes_[static_cast<size_t>(span.inputs)])
          work.log_size += (*size - work.log_size) / static_cast<double>(++sizes);
      }
    }
    std::ranges::sort(work.operators);
    return work;
  }

 private:
  const Profile& profile_;
  NameCache<bool (*)(std::string_view)> is_optimizer_{profile_.names, is_optimizer_name};
  NameCache<bool (*)(std::string_view)> is_engine_{profile_.names, is_engine_name};
  PerName<const Step*> seen_in_;
  std::vector<std::optional<double>> log_sizes_;
  std::vector<std::vector<const Span*>> operators_;
};

double shared_operators(const StepWork& a, const StepWork& b) {
  const auto shared = static_cast<double>(std::ranges::count_if(
      a.operators, [&](NameIndex name) { return std::ranges::binary_search(b.operators, name); }));
  const double all = static_cast<double>(a.operators.size() + b.operators.size()) - shared;
  return all > 0 ? shared / all : 1;
}

// Tensor sizes separate only inference steps, because training batches normally vary in length.
bool have_same_role(const StepWork& a, const StepWork& b) {
  if (a.backward != b.backward || a.optimises != b.optimises) return false;
  return a.backward || shared_operators(a, b) < kMinShared ||
         std::abs(a.log_size - b.log_size) < std::log(kMaxSizeRatio);
}

StepCluster& nearest_kind(std::vector<StepCluster>& kinds, const StepWork& work) {
  return *std::ranges::max_element(kinds, {}, [&](const StepCluster& kind) {
    return std::tuple(have_same_role(kind.work, work), shared_operators(kind.work, work),
                      kind.members.size());
  });
}

std::vector<StepCluster> kinds_of_recorded_steps(const std::vector<StepWork>& works) {
  std::vector<StepCluster> found;
  for (size_t i = 0; i < works.size(); ++i) {
    if (!works[i].recorded) continue;
    StepCluster* kind = found.empty() ? nullptr : &nearest_kind(found, works[i]);
    const bool fits = kind != nullptr && have_same_role(kind->work, works[i]) &&
                      shared_operators(kind->work, works[i]) >= kMinShared;
    if (!fits && found.size() < kMaxStepKinds) kind = &found.emplace_back(StepCluster{works[i]});
    kind->members.push_back(i);
  }
  std::ranges::stable_sort(found, std::greater(), [](const auto& kind) { return kind.members.size(); });
  std::vector<StepCluster> kinds;
  for (StepCluster& kind : found) {
    StepCluster* larger =
        kinds.empty() || kind.members.size() >= kMinClusterSize ? nullptr : &nearest_kind(kinds, kind.work);
    if (larger != nullptr && have_same_role(larger->work, kind.work)) {
      larger->members.insert(larger->members.end(), kind.members.begin(), kind.members.end());
    } else {
      kinds.push_back(std::move(kind));
    }
  }
  return kinds;
}

void set_median(StepCluster& kind, const std::vector<Step>& steps) {
  auto lengths = transformed(kind.members, [&](size_t member) { return steps[member].length(); });
  std::ranges::sort(lengths);
  kind.median = std::max(lengths[(lengths.size() - 1) / 2], Nanos(1));
}

// Adds each unrecorded step to the cluster with the nearest median that agrees on whether the optimizer ran.
// A cluster of one step, such as a first call, is a last resort, because it would hide the slow steps.
void add_timed_steps(std::vector<StepCluster>& kinds, const std::vector<StepWork>& works,
                     const std::vector<Step>& steps) {
  auto established = transformed(kinds, [](const StepCluster& kind) { return kind.members.size() > 1; });
  for (const bool known : {true, false}) {
    for (size_t i = 0; i < works.size(); ++i) {
      if (works[i].recorded || works[i].optimises.has_value() != known) continue;
      const auto length = static_cast<double>(std::max(steps[i].length(), Nanos(1)).count());
      const auto distance = [&](const StepCluster& kind) {
        return std::tuple(known && kind.work.optimises != works[i].optimises,
                          !established[&kind - kinds.data()],
                          std::abs(std::log(length / static_cast<double>(kind.median.count()))));
      };
      const auto nearest = std::ranges::min_element(kinds, {}, distance);
      if (nearest != kinds.end() && !std::get<0>(distance(*nearest))) {
        nearest->members.push_back(i);
      } else {
        set_median(kinds.emplace_back(StepCluster{works[i], {i}}), steps);
        established.push_back(true);
      }
    }
  }
}

std::string name_of(const StepCluster& kind, const std::vector<StepCluster>& kinds, const Names& names) {
  const auto any_kind = [&](auto test) {
    return std::ranges::any_of(kinds, [&](const StepCluster& each) { return test(each.work); });
  };
  const StepWork& work = kind.work;
  const bool job_optimises = any_kind([](const StepWork& each) { return each.optimises == true; });
  if (work.optimises == true || (work.backward && !job_optimises)) return "training";
  if (work.backward) return "gradient accumulation";
  if (!work.recorded) return job_optimises ? "without the optimizer" : "steps";
  if (job_optimises || any_kind([](const StepWork& each) { return each.backward; })) return "validation";
  const auto is_same_model = [&](const StepWork& each) {
    return each.recorded && shared_operators(each, work) >= kMinShared;
  };
  const bool has_smaller =
      any_kind([&](const StepWork& each) { return is_same_model(each) && each.log_size < work.log_size; });
  const bool has_larger =
      any_kind([&](const StepWork& each) { return is_same_model(each) && each.log_size > work.log_size; });
  if (!has_smaller && !has_larger) return "inference";
  const bool has_tokens = std::ranges::any_of(
      work.operators, [&](NameIndex name) { return names[name].text == "aten::embedding"; });
  if (has_tokens) return has_smaller ? "prefill" : "decode";
  return has_smaller ? "larger inputs" : "smaller inputs";
}

// Each step of text generation says what it worked on, recorded or not.
StepGroups group_batches(const Profile& profile) {
  const std::vector<Step>& steps = profile.loop.steps;
  std::map<std::string, std::pair<bool, Nanos>> weights;
  const auto kind_of = [](const Step& step) { return step.batch != nullptr ? step.batch->kind : "other"; };
  std::map<std::string, std::vector<Nanos>> lengths;
  for (const Step& step : steps) {
    weights[kind_of(step)].first |= profile.recorded(step);
    lengths[kind_of(step)].push_back(step.length());
  }
  StepGroups groups;
  for (auto& [name, own] : lengths) {
    std::ranges::sort(own);
    weights[name].second = own.size() > 1 ? own[(own.size() - 1) / 2] * std::ssize(own) : Nanos();
    groups.names.push_back(name);
  }
  keep_largest(groups.names, kMaxStepKinds, [&](const std::string& name) { return weights[name]; });
  if (weights.size() > kMaxStepKinds) groups.names.back() = "(other kinds)";
  groups.of_step = transformed(steps, [&](const Step& step) {
    return static_cast<uint32_t>(std::find(groups.names.begin(), groups.names.end() - 1, kind_of(step)) -
                                 groups.names.begin());
  });
  return groups;
}

}  // namespace

StepGroups group_steps(const Profile& profile) {
  const std::vector<Step>& steps = profile.loop.steps;
  StepGroups groups{std::vector<uint32_t>(steps.size())};
  if (steps.empty()) return groups;
  if (std::ranges::any_of(steps, [](const Step& step) { return step.batch != nullptr; }))
    return group_batches(profile);
  StepScanner scanner(profile);
  const std::vector<StepWork> works = transformed(steps, [&](const Step& step) {
    StepWork work = scanner.work_of(step);
    // If the optimizer marks the steps, every step ran it, even where it left no range (as in C++ programs).
    if (profile.loop.source == StepSource::kOptimizer) work.optimises = true;
    return work;
  });

  std::vector<StepCluster> kinds = kinds_of_recorded_steps(works);
  for (StepCluster& kind : kinds) set_median(kind, steps);
  add_timed_steps(kinds, works, steps);
  for (StepCluster& kind : kinds) set_median(kind, steps);
  // A server's usual step is its most common one, even if a few large requests take more time.
  std::ranges::stable_sort(kinds, std::greater(), [&](const StepCluster& kind) {
    return std::tuple(kind.work.recorded, kind.members.size() > 1,
                      (profile.requests.empty() ? kind.median : Nanos(1)) * std::ssize(kind.members));
  });

  std::map<std::string, int> uses;
  for (const StepCluster& kind : kinds) {
    for (const size_t member : kind.members)
      groups.of_step[member] = static_cast<uint32_t>(groups.names.size());
    const std::string name = name_of(kind, kinds, profile.names);
    groups.names.push_back(++uses[name] == 1 ? name : name + " " + std::to_string(uses[name]));
  }
  return groups;
}

}  // namespace torchprof
