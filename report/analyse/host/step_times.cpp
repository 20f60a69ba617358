#include "report/analyse/host/step_times.h"

#include "report/analyse/host/time_lists.h"
#include "report/attribute/gpu_steps.h"

namespace torchprof {
namespace {

// What one step launched.
struct Launched {
  std::vector<const PlacedEvent*> work;  // in order of their start
  bool synchronises = false;             // the step's thread waited for the GPU

  [[nodiscard]] Nanos end() const {
    return std::ranges::max(work, {}, [](const PlacedEvent* placed) { return placed->event->end; })
        ->event->end;
  }

  [[nodiscard]] int64_t launches() const {
    auto calls = transformed(work, &PlacedEvent::launch);
    std::ranges::sort(calls);
    return std::unique(calls.begin(), calls.end()) - calls.begin();
  }

  // The least time in which the GPU can do the work. It includes the gaps between queued kernels, except in a
  // CUDA graph, where tracing widens them. Collectives are left out, because they also wait for other ranks.
  [[nodiscard]] Nanos least_time() const {
    std::vector<Interval> time;
    std::optional<Nanos> busy_until;
    for (const PlacedEvent* placed : work) {
      const DeviceEvent& event = *placed->event;
      if (event.communicates) continue;
      const bool follows = busy_until && placed->launch->call->end <= *busy_until && event.graph == 0 &&
                           event.start - *busy_until < kMaxGapBetweenKernels;
      time.push_back({follows ? std::min(*busy_until, event.start) : event.start, event.end});
      busy_until = std::max(busy_until.value_or(event.end), event.end);
    }
    return total_length(unite(std::move(time)));
  }
};

// Has an entry for each step whose launches were all captured.
std::map<const Step*, Launched> launched_by_step(const Profile& profile, const Attribution& attribution) {
  std::map<const Step*, Launched> steps;
  const GpuSteps gpu_steps(profile, {});
  for (const Step* step : gpu_steps.covered()) steps[step];
  for (const ProcessAttribution& source : attribution) {
    for (const PlacedEvent& placed : source.events()) {
      const auto step = steps.find(placed.step);
      if (placed.is_work() && step != steps.end()) step->second.work.push_back(&placed);
    }
  }
  for (auto& [step, launched] : steps)
    std::ranges::stable_sort(launched.work, {},
                             [](const PlacedEvent* placed) { return placed->event->start; });
  for (const CudaCall& call : profile.main().gpu.calls) {
    const Step* step = call.effect == CallEffect::kSync ? step_at(gpu_steps.covered(), call.start) : nullptr;
    if (step != nullptr && step->tid == call.tid) steps[step].synchronises = true;
  }
  return steps;
}

// A trace may have the work of the step before its first one, without the launches. Correlation ids give the
// order of launches. A step's first work may be on a side stream, and so need not wait for that earlier work.
Nanos end_of_earlier_work(const std::vector<const DeviceEvent*>& orphans, const PlacedEvent& first) {
  Nanos end = Nanos::min();
  for (const DeviceEvent* orphan : orphans) {
    if (orphan->correlation < first.event->correlation) end = std::max(end, orphan->end);
  }
  return end;
}

// What the captured steps of one kind say about the other steps of that kind.
struct UsualWork {
  Nanos time{};
  Nanos max_lead{};  // how far the host can run ahead; 0 if it waits for the GPU in every step
};

std::map<uint32_t, UsualWork> usual_work(const Profile& profile, const StepGroups& groups,
                                         const std::map<const Step*, Launched>& steps) {
  std::map<uint32_t, std::vector<const Launched*>> by_kind;
  for (const auto& [step, launched] : steps)
    by_kind[groups.of_step[step - profile.loop.steps.data()]].push_back(&launched);
  std::map<uint32_t, UsualWork> usual;
  for (const auto& [kind, members] : by_kind) {
    UsualWork& work = usual[kind] = {median(transformed(members, &Launched::least_time))};
    if (std::ranges::all_of(members, &Launched::synchronises)) continue;
    const int64_t launches = std::max<int64_t>(members[members.size() / 2]->launches(), 1);
    work.max_lead = work.time + work.time * kLaunchQueueDepth / launches;
  }
  return usual;
}

// Uses the times at which CUDA events showed the steps to be complete. The last few steps of a killed job
// have none. While the GPU is still behind, each of those is given the time of the latest step that has one.
void use_completions(const Profile& profile, std::vector<StepTime>& times) {
  std::map<int64_t, std::pair<Nanos, Nanos>> by_thread;
  // A step whose start is unknown can still keep the GPU from the next one.
  for (const Step& step : profile.loop.steps) {
    if (!step.start_known && step.index == 0) by_thread[step.tid].first = step.gpu_done.value_or(Nanos());
  }
  for (const Step* step : steps_in_time_order(profile.loop)) {
    auto& [previous_end, usual] = by_thread[step->tid];
    StepTime& time = times[static_cast<size_t>(step - profile.loop.steps.data())];
    time.start = std::max(step->start, previous_end);
    time.estimated = !step->gpu_done && time.start + usual > step->end && time.start > step->start;
    time.end = std::max(
        {time.start, step->end, time.estimated ? time.start + usual : step->gpu_done.value_or(step->end)});
    if (step->gpu_done) usual = time.length();
    previous_end = time.end;
  }
}

}  // namespace

std::vector<StepTime> time_steps(const Profile& profile, const Attribution& attribution,
                                 const StepGroups& groups) {
  auto times = transformed(profile.loop.steps, [](const Step& step) { return StepTime{step}; });
  if (std::ranges::any_of(profile.loop.steps, [](const Step& step) { return step.gpu_done.has_value(); })) {
    use_completions(profile, times);
    return times;
  }
  const std::map<const Step*, Launched> captured = launched_by_step(profile, attribution);
  if (captured.empty()) return times;
  std::map<uint32_t, UsualWork> usual = usual_work(profile, groups, captured);
  std::vector<const DeviceEvent*> orphans;
  for (const PlacedEvent& placed : attribution.front().events()) {
    if (placed.is_work() && placed.launch == nullptr && placed.event->correlation != 0)
      orphans.push_back(placed.event);
  }
  struct Completion {
    Nanos time = Nanos::min();
    bool measured = false;
    int64_t next_index = 0;
  };
  std::map<int64_t, Completion> by_thread;
  for (const Step* step : steps_in_time_order(profile.loop)) {
    const auto position = static_cast<size_t>(step - profile.loop.steps.data());
    StepTime& time = times[position];
    Completion& previous = by_thread[step->tid];
    const auto found = captured.find(step);
    if (found == captured.end()) {
      const UsualWork& work = usual[groups.of_step[position]];
      const Nanos latest = step->end + work.max_lead;
      time.start = std::clamp(previous.time, step->start, step->start + work.max_lead);
      time.end = std::clamp(time.start + work.time, step->end, latest);
      time.estimated = time.length() != step->length();
    } else if (previous.measured && previous.next_index == step->index) {
      time.start = std::max(step->start, previous.time);
    } else if (!found->second.work.empty()) {
      const PlacedEvent& first = *found->second.work.front();
      if (first.event->start - first.launch->call->end > kMaxDelayWhenIdle) time.start = first.event->start;
      time.start = std::max(time.start, std::min(end_of_earlier_work(orphans, first), found->second.end()));
    }
    if (found != captured.end())
      time.end =
          std::max({time.start, step->end, found->second.work.empty() ? time.start : found->second.end()});
    previous = {time.end, found != captured.end(), step->index + 1};
  }
  return times;
}

}  // namespace torchprof
