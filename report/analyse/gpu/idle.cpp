#include "report/analyse/gpu/idle.h"

#include "collector/recording/markers.h"
#include "report/analyse/host/step_times.h"

namespace torchprof {
namespace {

constexpr size_t kMaxHostNames = 5;

constexpr auto kWordings = std::to_array<IdleWording>({
    {"profiler", "Host stalled by CUPTI or the driver"},
    {"synchronising", "Host synchronising or copying"},
    {"allocating", "Host allocating or freeing"},
    {"loading_data", "Host loading data"},
    {"operators", "Host in operators"},
    {"outside_operators", "Host outside any operator"},
    {"launching", "Launch on its way"},
    {"between_kernels", "Between queued kernels"},
    {"dependency", "Queued work waiting"},
    {"unknown", "Launch not recorded"},
    {"outside_windows", "Stalls in steps that were not recorded"},
});

std::optional<IdleReason> reason_of_call(const CudaCall& call) {
  if (call.effect == CallEffect::kSync || call.copies()) return IdleReason::kSynchronising;
  if (call.effect == CallEffect::kAllocation) return IdleReason::kAllocating;
  return std::nullopt;
}

class IdleTotals {
 public:
  explicit IdleTotals(const Names& names) : names_(names) {}

  void add(IdleReason reason, Nanos time, std::optional<NameIndex> name = std::nullopt) {
    if (time == Nanos()) return;
    totals_[reason] += time;
    if (name) named_[reason][*name] += time;
  }

  // Divides `waits`, the idle time before thread `tid` launched the next work, by what the host was doing.
  void add_host_waits(const ProcessAttribution& source, int64_t tid, IntervalSet waits) {
    const std::vector<const Track*> tracks = cooperating_tracks(source, tid);
    for (const PlacedCall& placed : source.calls()) {
      const CudaCall& call = *placed.call;
      if (call.kind == CallKind::kOverhead) claim(waits, call, IdleReason::kProfiler, call.name);
    }
    remove_claimed(waits);
    for (const PlacedCall& placed : source.calls()) {
      const CudaCall& call = *placed.call;
      if (call.tid != tid && std::ranges::count(tracks, call.tid, &Track::tid) == 0) continue;
      if (const auto reason = reason_of_call(call)) claim(waits, call, *reason, call.name);
    }
    remove_claimed(waits);
    for (const Track* track : tracks) {
      for (const Span& span : track->spans) {
        if (is_range(span) && known_name_of(names_[span.name].text) == KnownName::kFetch)
          claim(waits, span, IdleReason::kLoadingData, span.name);
      }
      remove_claimed(waits);
      for (const Span* span : outermost_operators(*track, names_))
        claim(waits, *span, IdleReason::kOperators, span->name);
      remove_claimed(waits);
    }
    for (const Track* track : tracks) claim_for_ranges(waits, *track);
    add(IdleReason::kOutsideOperators, total_length(waits));
  }

  [[nodiscard]] std::vector<IdleRow> rows() {
    std::vector<IdleRow> rows;
    for (const auto& [reason, time] : totals_) {
      auto& host = rows.emplace_back(IdleRow{reason, time}).host;
      for (const auto& [name, part] : named_[reason]) {
        if (part > Nanos()) host.emplace_back(names_[name].text, part);
      }
      keep_largest(host, kMaxHostNames, &std::pair<std::string, Nanos>::second);
    }
    std::ranges::stable_sort(rows, std::greater(), &IdleRow::time);
    return rows;
  }

 private:
  [[nodiscard]] bool is_range(const Span& span) const { return names_[span.name].kind == SpanKind::kRange; }

  // Returns the tracks of thread `tid` and of its partners: autograd's threads, or the caller of backward().
  static std::vector<const Track*> cooperating_tracks(const ProcessAttribution& source, int64_t tid) {
    const std::vector<Track>& tracks = source.process().tracks;
    std::vector<const Track*> found;
    for (uint32_t i = 0; i < tracks.size(); ++i) {
      const std::optional<uint32_t> caller = source.caller_of(i);
      if (tracks[i].tid == tid && tracks[i].lane == 0) found.insert(found.begin(), &tracks[i]);
      if (caller && tracks[i].tid == tid) found.push_back(&tracks[*caller]);
      if (caller && tracks[*caller].tid == tid) found.push_back(&tracks[i]);
    }
    return found;
  }

  // Charges the part of `waits` within `time` to `reason`. Between two calls of remove_claimed(), claims must
  // come in order of their start. Where two claims overlap, the first one wins.
  void claim(const IntervalSet& waits, Interval time, IdleReason reason, NameIndex name) {
    if (!claimed_.empty()) time.start = std::max(time.start, claimed_.back().end);
    const Nanos length = time.start < time.end ? length_within(waits, time) : Nanos();
    if (length == Nanos()) return;
    add(reason, length, name);
    claimed_.push_back(time);
  }

  void remove_claimed(IntervalSet& waits) { waits = subtract(waits, unite(std::exchange(claimed_, {}))); }

  // Charges each remaining instant of `waits` to the innermost range that was open.
  void claim_for_ranges(IntervalSet& waits, const Track& track) {
    std::vector<const Span*> open;
    for (const Span& span : track.spans) {
      if (!is_range(span) || known_name_of(names_[span.name].text) == KnownName::kProfilerStep) continue;
      while (!open.empty() && open.back()->end < span.end) open.pop_back();
      const Nanos length = length_within(waits, span);
      add(IdleReason::kOutsideOperators, length, span.name);
      if (!open.empty()) add(IdleReason::kOutsideOperators, -length, open.back()->name);
      open.push_back(&span);
      claimed_.push_back(span);
    }
    remove_claimed(waits);
  }

  const Names& names_;
  std::map<IdleReason, Nanos> totals_;
  std::map<IdleReason, std::map<NameIndex, Nanos>> named_;
  std::vector<Interval> claimed_;
};

}  // namespace

IdleWording wording_of(IdleReason reason) { return kWordings[static_cast<size_t>(reason)]; }

std::vector<IdleRow> explain_idle(const Names& names, const DeviceWork& work, const IntervalSet& idle) {
  IdleTotals totals(names);
  std::map<std::pair<const ProcessAttribution*, int64_t>, IntervalSet> host_waits;
  for (const Interval& gap : idle) {
    const auto next = std::ranges::lower_bound(work, gap.end, {}, &Work::start);
    // A gap after the last work is charged to the thread that launched that work.
    const Work& next_work = next != work.end() ? *next : work.back();
    if (next_work.placed->launch == nullptr) {
      totals.add(IdleReason::kUnknown, gap.length());
      continue;
    }
    const CudaCall& call = *next_work.placed->launch->call;
    const Nanos launched = next != work.end() ? std::clamp(call.start, gap.start, gap.end) : gap.end;
    if (launched > gap.start) host_waits[{next_work.source, call.tid}].push_back({gap.start, launched});
    const Nanos queued = gap.end - launched;
    if (call.end > gap.start) {
      totals.add(IdleReason::kLaunching, queued, call.name);
    } else {
      const bool brief = gap.length() < kMaxGapBetweenKernels;
      totals.add(brief ? IdleReason::kBetweenKernels : IdleReason::kDependency, queued);
    }
  }
  for (auto& [thread, waits] : host_waits)
    totals.add_host_waits(*thread.first, thread.second, std::move(waits));
  return totals.rows();
}

}  // namespace torchprof
