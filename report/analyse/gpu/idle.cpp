#include "report/analyse/gpu/idle.h"

#include "collector/recording/markers.h"

namespace torchprof {
namespace {

// Holistic Trace Analysis draws the line here too.
constexpr std::chrono::microseconds kUsualGap(30);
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
});

std::optional<IdleReason> reason_of_call(const CudaCall& call) {
  if (call.effect == CallEffect::kSync || call.copies()) return IdleReason::kSynchronising;
  if (call.effect == CallEffect::kAllocation) return IdleReason::kAllocating;
  return std::nullopt;
}

class Ledger {
 public:
  explicit Ledger(const Names& names) : names_(names) {}

  void add(IdleReason reason, Nanos time, std::optional<NameIndex> name = std::nullopt) {
    if (time == Nanos()) return;
    totals_[reason] += time;
    if (name) named_[reason][*name] += time;
  }

  // Shares out `waits`, in which the thread `tid` had yet to launch the next work.
  void blame_host(const ProcessAttribution& source, int64_t tid, IntervalSet waits) {
    const std::vector<const Track*> tracks = team_of(source, tid);
    for (const PlacedCall& placed : source.calls()) {
      const CudaCall& call = *placed.call;
      if (call.kind == CallKind::kOverhead) claim(waits, call, IdleReason::kProfiler, call.name);
    }
    settle(waits);
    for (const PlacedCall& placed : source.calls()) {
      const CudaCall& call = *placed.call;
      if (call.tid != tid && std::ranges::count(tracks, call.tid, &Track::tid) == 0) continue;
      if (const auto reason = reason_of_call(call)) claim(waits, call, *reason, call.name);
    }
    settle(waits);
    for (const Track* track : tracks) {
      for (const Span& span : track->spans) {
        if (is_range(span) && known_name_of(names_[span.name].text) == KnownName::kFetch)
          claim(waits, span, IdleReason::kLoadingData, span.name);
      }
      settle(waits);
      for (const Span* span : outermost_operators(*track, names_))
        claim(waits, *span, IdleReason::kOperators, span->name);
      settle(waits);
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
      std::ranges::stable_sort(host, std::greater(), &std::pair<std::string, Nanos>::second);
      host.resize(std::min(host.size(), kMaxHostNames));
    }
    std::ranges::stable_sort(rows, std::greater(), &IdleRow::time);
    return rows;
  }

 private:
  [[nodiscard]] bool is_range(const Span& span) const { return names_[span.name].kind == SpanKind::kRange; }

  // A thread, then those that it takes turns with: autograd's threads and the one that calls backward.
  static std::vector<const Track*> team_of(const ProcessAttribution& source, int64_t tid) {
    const std::vector<Track>& tracks = source.process().tracks;
    std::vector<const Track*> team;
    for (uint32_t i = 0; i < tracks.size(); ++i) {
      const std::optional<uint32_t> caller = source.caller_of(i);
      if (tracks[i].tid == tid && tracks[i].lane == 0) team.insert(team.begin(), &tracks[i]);
      if (caller && tracks[i].tid == tid) team.push_back(&tracks[*caller]);
      if (caller && tracks[*caller].tid == tid) team.push_back(&tracks[i]);
    }
    return team;
  }

  // Claims come in order of their start, until they are settled. Where two overlap, the first has it.
  void claim(const IntervalSet& waits, Interval time, IdleReason reason, NameIndex name) {
    if (!claimed_.empty()) time.start = std::max(time.start, claimed_.back().end);
    const Nanos length = time.start < time.end ? length_within(waits, time) : Nanos();
    if (length == Nanos()) return;
    add(reason, length, name);
    claimed_.push_back(time);
  }

  void settle(IntervalSet& waits) { waits = subtract(waits, unite(std::exchange(claimed_, {}))); }

  // The innermost range has each instant.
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
    settle(waits);
  }

  const Names& names_;
  std::map<IdleReason, Nanos> totals_;
  std::map<IdleReason, std::map<NameIndex, Nanos>> named_;
  std::vector<Interval> claimed_;
};

}  // namespace

IdleWording wording_of(IdleReason reason) { return kWordings[static_cast<size_t>(reason)]; }

std::vector<IdleRow> explain_idle(const Names& names, const DeviceWork& work, const IntervalSet& idle) {
  Ledger ledger(names);
  std::map<std::pair<const ProcessAttribution*, int64_t>, IntervalSet> host_waits;
  for (const Interval& gap : idle) {
    const auto next = std::ranges::lower_bound(work, gap.end, {}, &Work::start);
    // After the last work, the thread that launched it had launched no more.
    const Work& witness = next != work.end() ? *next : work.back();
    if (witness.placed->launch == nullptr) {
      ledger.add(IdleReason::kUnknown, gap.length());
      continue;
    }
    const CudaCall& call = *witness.placed->launch->call;
    const Nanos launched = next != work.end() ? std::clamp(call.start, gap.start, gap.end) : gap.end;
    if (launched > gap.start) host_waits[{witness.source, call.tid}].push_back({gap.start, launched});
    ledger.add(call.end > gap.start       ? IdleReason::kLaunching
               : gap.length() < kUsualGap ? IdleReason::kBetweenKernels
                                          : IdleReason::kDependency,
               gap.end - launched, call.end > gap.start ? std::optional(call.name) : std::nullopt);
  }
  for (auto& [thread, waits] : host_waits) ledger.blame_host(*thread.first, thread.second, std::move(waits));
  return ledger.rows();
}

}  // namespace torchprof
