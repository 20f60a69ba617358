#include "report/analyse/host/step_parts.h"

#include <set>

#include "collector/recording/markers.h"
#include "report/attribute/gpu_steps.h"
#include "report/model/collective_names.h"

namespace torchprof {
namespace {

using enum StepPart;
using PartTimes = std::array<std::vector<Interval>, kStepPartNames.size()>;

// A pause between two forward operators belongs to the pass if it is this short, or lies inside a model.
constexpr std::chrono::milliseconds kMaxPauseInPass(1);

auto& of(auto& parts, StepPart part) { return parts[static_cast<size_t>(part)]; }

// Gives each instant to the first part in `order` that has it.
void make_disjoint(PartTimes& times, std::initializer_list<StepPart> order) {
  IntervalSet taken;
  for (const StepPart part : order) {
    of(times, part) = subtract(unite(std::move(of(times, part))), taken);
    taken = unite(std::move(taken), of(times, part));
  }
}

// Finds which part of a step one thread was in at each instant.
class HostParts {
 public:
  HostParts(const Profile& profile, const ProcessAttribution& source, int64_t tid)
      : profile_(profile), source_(source) {
    for (const uint32_t track : source.tracks_working_for(tid)) add_track(track);
    std::ranges::stable_sort(operators_, {},
                             [&](SpanPlace place) { return source.process().span(place).start; });
    add_passes();
    add_host_collectives();
    make_disjoint(times_, {kCommunication, kData, kOptimizer, kBackward, kForward});
  }

  [[nodiscard]] const PartTimes& times() const { return times_; }

  [[nodiscard]] StepPart at(Nanos time) const {
    const auto* found =
        std::ranges::find_if(times_, [&](const IntervalSet& set) { return begins_in(set, {time}); });
    return found == times_.end() ? kOther : static_cast<StepPart>(found - times_.begin());
  }

 private:
  void add_track(uint32_t track) {
    const std::vector<Span>& spans = source_.process().tracks[track].spans;
    for (uint32_t i = 0; i < spans.size(); ++i) {
      const Name& name = profile_.names[spans[i].name];
      if (known_names_[spans[i].name] == KnownName::kFetch) of(times_, kData).push_back(spans[i]);
      if (known_names_[spans[i].name] == KnownName::kOptimizer ||
          name.text.starts_with("Optimizer.zero_grad#"))
        of(times_, kOptimizer).push_back(spans[i]);
      if (!source_.origin({track, i}).outermost) continue;
      if (communicates_[spans[i].name]) {
        of(times_, kCommunication).push_back(spans[i]);
      } else {
        operators_.push_back({track, i});
      }
    }
  }

  // A forward pass begins with an operator that is in a model or that autograd differentiates, and lasts
  // until the backward pass or the step's end. If no operator is known to be either, every operator begins
  // one.
  void add_passes() {
    const Process& process = source_.process();
    std::set<SpanPlace> differentiated;
    for (const BackwardLink& link : process.links)
      differentiated.insert(source_.outermost_call(link.forward));
    const auto in_model = [&](SpanPlace place) { return source_.origin(place).module != ModuleIndex::kNone; };
    const bool can_tell = !differentiated.empty() || std::ranges::any_of(operators_, in_model);
    const std::vector<const Step*> steps = steps_in_time_order(profile_.loop);
    const Step* step = nullptr;
    StepPart part = kOther;
    bool was_in_model = false;
    for (const SpanPlace place : operators_) {
      const Span& span = process.span(place);
      const Step* previous_step = std::exchange(step, step_at(steps, span.start));
      const StepPart previous = previous_step == step ? part : kOther;
      const bool forward =
          previous == kForward || !can_tell || in_model(place) || differentiated.contains(place);
      part = source_.origin(place).backward ? kBackward : forward ? kForward : kOther;
      const bool pause_is_inside = std::exchange(was_in_model, in_model(place)) && in_model(place);
      if (part == kOther) continue;
      std::vector<Interval>& pass = of(times_, part);
      if (part == previous &&
          (pause_is_inside || part == kBackward || span.start - pass.back().end <= kMaxPauseInPass)) {
        pass.back().end = std::max(pass.back().end, span.end);
      } else {
        pass.push_back(span);
      }
    }
  }

  // Gloo communicates on threads of its own. The step waits for them whenever it runs no operator meanwhile.
  void add_host_collectives() {
    NameCache is_gloo(profile_.names, [](std::string_view name) { return name.starts_with(kGloo); });
    std::vector<Interval> collectives;
    each_span(source_.process(), [&](const Span& span) {
      if (is_gloo[span.name]) collectives.push_back(span);
    });
    if (collectives.empty()) return;
    const IntervalSet computing = unite(
        transformed(operators_, [&](SpanPlace place) { return Interval(source_.process().span(place)); }));
    std::ranges::copy(subtract(unite(std::move(collectives)), computing),
                      std::back_inserter(of(times_, kCommunication)));
  }

  const Profile& profile_;
  const ProcessAttribution& source_;
  NameCache<KnownName (*)(std::string_view)> known_names_{profile_.names, known_name_of};
  NameCache<bool (*)(std::string_view)> communicates_{profile_.names, is_communication_span};
  std::vector<SpanPlace> operators_;  // outermost, and not for communication
  PartTimes times_;
};

PartTimes device_parts(const ProcessAttribution& source, const HostParts& host) {
  PartTimes times;
  for (const PlacedEvent& placed : source.events()) {
    if (!placed.is_work()) continue;
    StepPart part = placed.launch != nullptr ? host.at(placed.launch->call->middle()) : kOther;
    if (part == kOther && placed.event->route.uploads()) part = kData;
    of(times, placed.event->communicates ? kCommunication : part).push_back(*placed.event);
  }
  // Copies and collectives count only where no compute hides them.
  make_disjoint(times, {kBackward, kForward, kOptimizer, kOther, kCommunication, kData});
  return times;
}

// Returns the means over the typical steps, first while no GPU works and then while one does.
std::pair<StepParts, StepParts> measure_parts(const Profile& profile, const ProcessAttribution& source,
                                              const LoopFigures& loop, const std::vector<StepRow>& rows) {
  const GpuSteps gpu_steps(profile, loop.typical);
  std::map<int64_t, std::vector<Interval>> steps_by_thread;
  for (const Step& step : profile.loop.steps) {
    const StepRow& row = rows[&step - profile.loop.steps.data()];
    const bool typical = row.recorded && row.kind == 0 && covers(loop.typical, step);
    if (gpu_steps.typical_count() > 0 ? gpu_steps.is_typical(&step) : typical)
      steps_by_thread[step.tid].push_back(row.time);
  }
  StepParts on_host{};
  StepParts on_device{};
  int64_t count = 0;
  for (auto& [tid, steps] : steps_by_thread) {
    count += std::ssize(steps);
    const HostParts host(profile, source, tid);
    const PartTimes device = device_parts(source, host);
    IntervalSet left = unite(std::move(steps));
    for (const auto& [times, totals] : {std::pair(&device, &on_device), std::pair(&host.times(), &on_host)}) {
      for (size_t part = 0; part < times->size(); ++part) {
        (*totals)[part] += total_length(intersect(left, (*times)[part]));
        left = subtract(left, (*times)[part]);
      }
    }
    of(on_host, kOther) += total_length(left);
  }
  for (StepParts* totals : {&on_host, &on_device}) {
    for (Nanos& total : *totals) total /= std::max<int64_t>(count, 1);
  }
  return {on_host, on_device};
}

}  // namespace

Nanos exposed_fetch_time(const Names& names, const StepRow& step, Nanos gpu_time) {
  return std::clamp(step.time.length() - gpu_time, Nanos(), fetches_in(names, step).total);
}

std::optional<StepParts> divide_mean_step(const Profile& profile, const Attribution& attribution,
                                          const LoopFigures& loop, const std::vector<StepRow>& rows,
                                          const OwnCost& own_cost) {
  const std::optional<Nanos> mean_step = loop.mean();
  if (!mean_step) return std::nullopt;
  StepParts host;
  StepParts device;
  std::tie(host, device) = measure_parts(profile, attribution.front(), loop, rows);
  // Fetches are timed in every step, and a window of a few steps can miss the slow ones.
  if (loop.kinds.front().basis_steps != loop.typical_steps ||
      loop.kinds.front().basis != Overhead::kRecording) {
    std::vector<Nanos> waits;
    for (const StepRow& row : rows) {
      if (loop.is_headline(row) && row.ranges)
        waits.push_back(exposed_fetch_time(profile.names, row, sum_of(device, std::identity())));
    }
    if (!waits.empty()) of(host, kData) = mean(waits);
  }
  const auto excess = [&] {
    return std::max(sum_of(host, std::identity()) + sum_of(device, std::identity()) - *mean_step, Nanos());
  };
  // The profiler's cost lies where operators are called.
  const std::vector<Nanos*> passes = {&of(host, kForward), &of(host, kBackward), &of(host, kOptimizer)};
  take_in_proportion(std::min(excess(), own_cost.per_step.value_or(Nanos())), passes);
  take_in_proportion(excess(),
                     {passes[0], passes[1], passes[2], &of(host, kCommunication), &of(host, kOther)});
  StepParts parts;
  std::vector<Nanos*> all;
  for (size_t part = 0; part < parts.size(); ++part)
    all.push_back(&(parts[part] = host[part] + device[part]));
  take_in_proportion(excess(), all);
  of(parts, kOther) += *mean_step - sum_of(parts, std::identity());
  return parts;
}

}  // namespace torchprof
