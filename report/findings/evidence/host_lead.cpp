#include "report/findings/evidence/host_lead.h"

#include <unordered_map>

#include "collector/recording/markers.h"

namespace torchprof {
namespace {

// Shortens each gap by what the profiler added to the launch that ends it. A measured cost is spread over
// those launches in proportion to the estimates.
void remove_own_cost(const RuleContext& context, std::vector<std::pair<Interval, const PlacedCall*>>& gaps) {
  if (!context.rank.is_recording) return;
  std::unordered_map<const PlacedCall*, Nanos> costs;
  for (const auto& [gap, launch] : gaps) costs[launch];
  Nanos estimated{};
  for (const PlacedEvent& placed : context.attribution.front().events()) {
    const auto cost = costs.find(placed.launch);
    if (!placed.is_work() || cost == costs.end()) continue;
    cost->second += tracing_cost_of(*placed.event);
    estimated += tracing_cost_of(*placed.event);
  }
  const OwnCost& own = context.rank.own_cost;
  const double scale =
      own.is_measured ? share_of(own.per_step.value_or(Nanos()) * context.typical_steps, estimated) : 1;
  for (auto& [gap, launch] : gaps) {
    const Nanos added = std::min(gap.length(), std::chrono::duration_cast<Nanos>(costs[launch] * scale));
    gap.end -= added;
    costs[launch] -= added == Nanos() ? Nanos() : std::chrono::duration_cast<Nanos>(added / scale);
  }
}

// Returns the GPU's idle gaps in which the next work had not yet been launched. Gaps during a fetch are left
// to input-bound, because a host that arrived earlier would only wait longer for its batch.
IntervalSet starved_time(const RuleContext& context) {
  std::vector<std::pair<Interval, const PlacedCall*>> gaps;
  std::optional<Nanos> busy_until;
  for (const PlacedEvent& placed : context.attribution.front().events()) {
    if (!placed.is_work()) continue;
    if (busy_until && placed.event->start > *busy_until && placed.launch != nullptr &&
        placed.launch->call->end > *busy_until &&
        touches(context.typical, {*busy_until, placed.event->start}))
      gaps.emplace_back(Interval{*busy_until, placed.event->start}, placed.launch);
    busy_until = std::max(busy_until.value_or(Nanos::min()), placed.event->end);
  }
  remove_own_cost(context, gaps);
  std::vector<Interval> fetches;
  for (const SpanPlace place : loop_fetches(context)) fetches.push_back(context.profile.main().span(place));
  return subtract(
      intersect(unite(transformed(gaps, [](const auto& gap) { return gap.first; })), context.typical),
      unite(std::move(fetches)));
}

// Tracing stretches the replay of a CUDA graph, and so the host's wait for it. Returns the share of each wait
// that would surely remain without the profiler, whose cost is known only roughly.
double unprofiled_share_of_waits(const RuleContext& context) {
  constexpr double kMargin = 1.25;
  const OwnCost& own = context.rank.own_cost;
  Nanos in_graphs{};
  Nanos all{};
  for (const PlacedEvent& placed : context.attribution.front().events()) {
    if (!placed.is_work() || !begins_in(context.typical, {placed.launched()})) continue;
    all += tracing_cost_of(*placed.event);
    in_graphs += placed.event->graph != 0 ? tracing_cost_of(*placed.event) : Nanos();
  }
  Nanos waits{};
  for (const CudaCall& call : context.profile.main().gpu.calls) {
    if (call.effect == CallEffect::kSync || call.copies()) waits += length_within(context.typical, call);
  }
  const double added = share_of(own.per_step.value_or(Nanos()) * context.typical_steps, waits);
  return std::max(1 - kMargin * added * share_of(in_graphs, all), 0.0);
}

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

void charge_idle_time(const RuleContext& context, std::vector<BlamedCall>& calls) {
  if (calls.empty()) return;
  const IntervalSet starved = starved_time(context);
  const IntervalSet removed = unite({calls.begin(), calls.end()});
  std::vector<Nanos> barriers;
  for (const BlockingCall& blocking : blocking_calls(context)) {
    const CudaCall& call = *blocking.placed->call;
    if (blocking.waits && !touches(removed, call)) barriers.push_back(call.start);
  }
  for (const Interval& window : context.profile.main().gpu.windows) barriers.push_back(window.end);
  barriers.push_back(Nanos::max());
  std::ranges::sort(barriers);

  const double unprofiled = unprofiled_share_of_waits(context);
  Nanos lead{};
  for (size_t i = 0; i < calls.size(); ++i) {
    BlamedCall& call = calls[i];
    const Nanos barrier = *std::ranges::upper_bound(barriers, call.start);
    const Nanos next = i + 1 < calls.size() ? calls[i + 1].start : Nanos::max();
    lead += std::chrono::duration_cast<Nanos>((std::min(call.end, next) - call.start) * unprofiled);
    call.cost = std::min(lead, length_within(starved, {call.start, std::min(barrier, next)}));
    lead = barrier < next ? Nanos() : lead - call.cost;
  }
}

}  // namespace torchprof
