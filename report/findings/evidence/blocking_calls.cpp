#include "report/findings/evidence/blocking_calls.h"

#include <unordered_map>

#include "collector/recording/markers.h"

namespace torchprof {
namespace {

int64_t loop_thread(const RuleContext& context) {
  const std::optional<LoopFigures>& loop = context.rank.loop;
  return loop && loop->shown_step ? loop->shown_step->tid : context.profile.main().pid;
}

}  // namespace

std::vector<BlockingCall> blocking_calls(const RuleContext& context) {
  const ProcessAttribution& source = context.attribution.front();
  const Names& names = context.profile.names;
  std::unordered_map<const PlacedCall*, CopyRoute> copies;
  for (const PlacedEvent& placed : source.events()) {
    if (placed.event->kind == DeviceEventKind::kCopy) copies[placed.launch] = placed.event->route;
  }
  const int64_t loop_tid = loop_thread(context);
  std::vector<BlockingCall> blocking;
  std::optional<SpanPlace> uploading;
  for (const PlacedCall& placed : source.calls()) {
    // Another thread's waits do not block the loop, unless that thread runs the loop's backward pass.
    const bool in_loop = placed.call->tid == loop_tid || placed.caller ||
                         (placed.owner && source.origin(*placed.owner).backward);
    if (placed.call->kind == CallKind::kOverhead || !in_loop) continue;
    if (placed.call->effect == CallEffect::kSync) {
      const bool ends_upload = uploading && placed.owner == uploading;
      blocking.push_back({&placed, true, ends_upload});
      uploading.reset();
    } else if (const auto copy = copies.find(&placed); copy != copies.end() && placed.call->copies()) {
      const bool uploads = copy->second.uploads();
      const bool pageable = copy->second.pageable;
      const bool downloads = copy->second.downloads();
      const bool waits =
          placed.call->effect == CallEffect::kAsyncCopy ? downloads && pageable : downloads || uploads;
      if (waits || pageable) blocking.push_back({&placed, waits, uploads, pageable});
      const bool in_operator =
          placed.owner && names[source.process().span(*placed.owner).name].kind == SpanKind::kOperator;
      uploading = uploads && in_operator ? placed.owner : std::nullopt;
    }
  }
  return blocking;
}

bool drives_gpu(const RuleContext& context) {
  return std::ranges::any_of(context.attribution.front().events(), &PlacedEvent::is_work);
}

RuleContext with_gpu_data_only(const RuleContext& context) {
  if (!drives_gpu(context)) return context;
  RuleContext known = context;
  const IntervalSet& windows = context.profile.main().gpu.windows;
  known.typical = intersect(context.typical, windows);
  if (context.typical_steps == 0) return known;
  std::vector<Interval> steps;
  for (const Step& step : context.profile.loop.steps) {
    if (step.start_known && covers(known.typical, step)) steps.push_back(step);
  }
  known.typical_steps = std::ssize(steps);
  known.typical = unite(std::move(steps));
  return known;
}

std::vector<SpanPlace> loop_fetches(const RuleContext& context) {
  const Profile& profile = context.profile;
  NameCache known_names(profile.names, known_name_of);
  std::vector<SpanPlace> fetches;
  for (uint32_t track = 0; track < profile.main().tracks.size(); ++track) {
    const Track& thread = profile.main().tracks[track];
    if (thread.tid != loop_thread(context) || thread.lane != 0) continue;
    Nanos until = Nanos::min();
    for (uint32_t i = 0; i < thread.spans.size(); ++i) {
      if (known_names[thread.spans[i].name] != KnownName::kFetch || thread.spans[i].start < until) continue;
      fetches.push_back({track, i});
      until = thread.spans[i].end;
    }
  }
  return fetches;
}

}  // namespace torchprof
