#include "report/ranks/collectives.h"

#include "collector/base/text.h"
#include "report/model/collective_names.h"
#include "report/model/kernel_names.h"
#include "report/ranks/time_breakdown.h"

namespace torchprof {
namespace {

// These limits bound the memory kept per rank, because a job may have hundreds of ranks.
constexpr size_t kMaxCalls = 2000;
constexpr size_t kMaxSteps = 200;
constexpr size_t kMaxStepTimes = 64;
constexpr size_t kMinSteps = 3;
constexpr size_t kRoundsWithoutSteps = 8;

struct LocatedCall : CollectiveCall {
  const Step* step = nullptr;
  TimelineLocation location;
  FrameIndex line{};
};

uint64_t bytes_of(const TensorShape& tensor) {
  auto bytes = static_cast<uint64_t>(element_size(tensor.dtype));
  for (const int64_t size : tensor.sizes) bytes = plausible_product(bytes, static_cast<uint64_t>(size));
  return bytes;
}

uint64_t bytes_of(const Inputs& inputs) {
  uint64_t total = 0;
  for (const Input& input : inputs) {
    for (const TensorShape& tensor : input.tensors) total += bytes_of(tensor);
  }
  return total;
}

// The size that all of an operator's tensors share, or 0. An operator may also be given a larger workspace.
uint64_t common_bytes_of(const Inputs& inputs) {
  uint64_t common = 0;
  for (const Input& input : inputs) {
    for (const TensorShape& tensor : input.tensors) {
      if (common != 0 && bytes_of(tensor) != common) return 0;
      common = bytes_of(tensor);
    }
  }
  return common;
}

template <typename Number>
std::optional<Number> number_in(const Collective& metadata, std::string_view key) {
  const auto found = std::ranges::find(metadata.arguments, key, &Argument::key);
  return found == metadata.arguments.end() ? std::nullopt : parse_number<Number>(found->value);
}

uint32_t group_size_of(const Collective& metadata) {
  if (const std::optional<uint32_t> size = number_in<uint32_t>(metadata, "Group size")) return *size;
  // PyTorch shortens a long list of ranks with "...".
  if (metadata.members.size() <= 2 || metadata.members.find("...") != std::string::npos) return 0;
  return static_cast<uint32_t>(std::ranges::count(metadata.members, ',') + 1);
}

// PyTorch spells one collective in several ways, such as "all_gather" and "_allgather_base".
std::string plain_spelling(std::string_view collective) {
  std::string word = lower_case(collective);
  std::erase(word, '_');
  return word;
}

// Finds every collective of a rank's main process, and measures how much of each overlaps no compute.
class CollectiveFinder {
 public:
  CollectiveFinder(const Profile& profile, const ProcessAttribution& source)
      : profile_(profile), process_(profile.main()), source_(source) {
    for (const Collective& each : process_.gpu.collectives) metadata_[{each.tid, each.start}] = &each;
    add_ranges();
    add_kernels();
    std::ranges::stable_sort(calls, {}, &LocatedCall::start);
    if (!calls.empty()) measure_exposure();
  }

  std::vector<LocatedCall> calls;  // in order
  std::map<CollectiveKind, uint32_t> kinds;
  IntervalSet blocked;  // the exposed time of the collectives that run on the host

 private:
  void add(CollectiveKind kind, LocatedCall call) {
    const std::string word = plain_spelling(kind.name);
    const bool syncs_all =
        contains_any(word, std::array{"allreduce", "allgather", "reducescatter", "barrier"});
    const bool is_pair = contains_any(word, std::array{"send", "recv", "coalesced", "signal", "putorget"});
    kind.sync = syncs_all ? SyncKind::kAll : is_pair ? SyncKind::kPair : SyncKind::kSome;
    if (syncs_all || word == "broadcast") kind.bytes = call.bytes;
    call.kind = kinds.try_emplace(std::move(kind), static_cast<uint32_t>(kinds.size())).first->second;
    calls.push_back(call);
  }

  void add_ranges() {
    const auto has_prefix = [](std::string_view name) { return name.starts_with(kGloo); };
    if (std::ranges::none_of(profile_.names, has_prefix, &Name::text)) return;
    NameCache is_gloo(profile_.names, has_prefix);
    const std::vector<const Step*> steps = steps_in_time_order(profile_.loop);
    for (const Track& track : process_.tracks) {
      for (const Span& span : track.spans) {
        if (!is_gloo[span.name] || span.cut || span.unfinished) continue;
        add({.name = profile_.names[span.name].text.substr(kGloo.size()), .on_host = true},
            {{span, 0, bytes_of(profile_.inputs[span.inputs])},
             step_at(steps, span.start),
             {process_.pid, track.tid, span},
             profile_.stacks.users_frame(span.stack)});
      }
    }
  }

  void add_kernels() {
    for (const PlacedEvent& placed : source_.events()) {
      if (placed.event->communicates && placed.launcher()) ++kernels_launched_[*placed.launcher()];
    }
    for (const PlacedEvent& placed : source_.events()) {
      if (!placed.is_work() || placed.event->kind == DeviceEventKind::kCopy) continue;
      if (placed.event->communicates) {
        add_kernel(placed);
      } else {
        device_compute_.push_back(*placed.event);
      }
    }
  }

  void add_kernel(const PlacedEvent& placed) {
    CollectiveKind kind;
    LocatedCall call{{*placed.event}, placed.step, {process_.pid, process_.pid, *placed.event}};
    std::string described;
    if (placed.launch != nullptr) {
      call.location.tid = placed.launch->call->tid;
      for (const SpanPlace place : source_.enclosing(*placed.launch)) {
        const Span& span = process_.span(place);
        const std::string& name = profile_.names[span.name].text;
        if (call.line == FrameIndex::kNone)
          call.line = profile_.stacks.users_frame(source_.origin(place).stack);
        if (kind.name.empty() && name.starts_with(kNccl)) {
          kind.name = name.substr(kNccl.size());
          if (call.bytes == 0) call.bytes = bytes_of(profile_.inputs[span.inputs]);
        }
        const auto found = metadata_.find({process_.tracks[place.track].tid, span.start});
        if (found == metadata_.end() || !described.empty()) continue;
        const Collective& metadata = *found->second;
        described = metadata.name;
        kind.group = metadata.group;
        kind.members = metadata.members;
        kind.group_size = group_size_of(metadata);
        if (metadata.bytes > 0) call.bytes = metadata.bytes;
        call.sends = metadata.name == "send";
        call.peer = number_in<int>(metadata, call.sends ? "Dst Rank" : "Src Rank");
      }
    }
    if (kind.name.empty()) kind.name = described;
    if (kind.name.empty()) describe_from_names(placed, kind, call);
    add(std::move(kind), call);
  }

  // Describes a collective that did not go through a process group of PyTorch's.
  void describe_from_names(const PlacedEvent& placed, CollectiveKind& kind, LocatedCall& call) {
    const bool is_operator = placed.owner && profile_.names[*placed.owner].kind == SpanKind::kOperator;
    const std::string_view by_operator = is_operator ? of_operator_[*placed.owner].value_or("") : "";
    kind.name = of_kernel_[placed.event->name].value_or("");
    // Symmetric memory runs a reduce-scatter with its all-reduce kernel.
    if (kind.name.empty() || (kind.name == "all_reduce" && !by_operator.empty())) kind.name = by_operator;
    if (kind.name.empty()) kind.name = short_kernel_name(profile_.names[placed.event->name].text);
    const std::optional<SpanPlace> launcher = placed.launcher();
    if (kind.name == "all_reduce" && kind.name == by_operator && launcher &&
        !placed.event->captured_operator && kernels_launched_[*launcher] == 1)
      call.bytes = common_bytes_of(profile_.inputs[process_.span(*launcher).inputs]);
  }

  [[nodiscard]] IntervalSet host_compute() const {
    NameCache communicates(profile_.names, is_communication_span);
    std::vector<Interval> all = device_compute_;
    for (const Track& track : process_.tracks) {
      for (const Span* span : outermost_operators(track, profile_.names)) {
        if (!communicates[span->name]) all.push_back(*span);
      }
    }
    return unite(std::move(all));
  }

  void measure_exposure() {
    device_compute_ = unite(std::move(device_compute_));
    std::vector<bool> on_host(kinds.size());
    for (const auto& [kind, index] : kinds) on_host[index] = kind.on_host;
    const IntervalSet any_compute = std::ranges::count(on_host, true) > 0 ? host_compute() : IntervalSet();
    Nanos taken_until = Nanos::min();
    for (LocatedCall& call : calls) {
      const Interval own{std::max(call.start, taken_until), call.end};
      taken_until = std::max(taken_until, call.end);
      if (own.length() <= Nanos()) continue;
      const IntervalSet& compute = on_host[call.kind] ? any_compute : device_compute_;
      call.exposed = own.length() - length_within(compute, own);
      const auto after = std::ranges::lower_bound(compute, own.end, {}, &Interval::start);
      call.exposed_tail =
          own.end - (after == compute.begin() ? own.start : std::clamp(after[-1].end, own.start, own.end));
      if (on_host[call.kind]) blocked.push_back(own);
    }
    blocked = subtract(unite(std::move(blocked)), any_compute);
  }

  const Profile& profile_;
  const Process& process_;
  const ProcessAttribution& source_;
  std::map<std::pair<int64_t, Nanos>, const Collective*> metadata_;
  std::vector<Interval> device_compute_;
  std::map<SpanPlace, int> kernels_launched_;  // how many communication kernels each operator launched
  NameCache<CollectiveName (*)(std::string_view)> of_kernel_{profile_.names, collective_of_kernel};
  NameCache<CollectiveName (*)(std::string_view)> of_operator_{profile_.names, collective_of_operator};
};

// Sorting by a hash of the index makes every rank sample the same steps, whichever steps it recorded.
uint64_t sampling_key(const Step* step) { return hash_text(std::to_string(step->index)); }

std::map<int64_t, Nanos> sample_step_times(const Profile& profile, const RankSummary& rank) {
  std::map<uint64_t, const StepRow*> sample;
  for (size_t i = 0; i < rank.steps.size(); ++i) {
    if (!rank.steps[i].length || rank.steps[i].warmup) continue;
    sample[sampling_key(&profile.loop.steps[i])] = &rank.steps[i];
    if (sample.size() > kMaxStepTimes) sample.erase(std::prev(sample.end()));
  }
  std::map<int64_t, Nanos> times;
  for (const auto& [key, step] : sample) times[step->index] = step->time.length();
  return times;
}

// DeviceMesh describes the group of a dimension named "pp" as "mesh_pp", and Megatron has
// "PIPELINE_MODEL_PARALLEL_GROUP". In both, a rank's place in the group is its stage.
std::optional<int> stage_from_groups(const Profile& profile) {
  for (const Collective& call : profile.main().gpu.collectives) {
    const auto found = std::ranges::find(call.arguments, "Process Group Description", &Argument::key);
    const std::string description = found != call.arguments.end() ? lower_case(found->value) : "";
    if ((description != "mesh_pp" && !description.starts_with("pipeline")) || group_size_of(call) < 2 ||
        call.members.size() < 2 || call.members.find("...") != std::string::npos)
      continue;
    const auto members = split(std::string_view(call.members).substr(1, call.members.size() - 2), ',');
    const auto own = std::ranges::find(members, std::to_string(profile.rank), trim);
    if (own != members.end()) return static_cast<int>(own - members.begin());
  }
  return std::nullopt;
}

IntervalSet keep_steps(const Profile& profile, const RankSummary& rank, const std::vector<LocatedCall>& calls,
                       RankCollectives& kept) {
  const GpuSteps gpu_steps(profile, rank.loop->typical);
  std::vector<const Step*> steps;
  for (const Step* step : steps_in_time_order(profile.loop)) {
    if (rank.typical_gpu_steps > 0 ? gpu_steps.is_typical(step) : covers(rank.loop->typical, *step))
      steps.push_back(step);
  }
  std::ranges::sort(steps, {}, sampling_key);
  std::map<const Step*, std::vector<CollectiveCall>> by_step;
  for (const LocatedCall& call : calls) by_step[call.step].push_back(call);
  std::vector<Interval> time;
  size_t count = 0;
  for (const Step* step : steps) {
    if (time.size() == kMaxSteps || (count >= kMaxCalls && time.size() >= kMinSteps)) break;
    count += by_step[step].size();
    kept.rounds[step->index] = {step->length(), std::move(by_step[step])};
    time.push_back(*step);
  }
  for (const DeviceFigures& device : rank.devices) {
    for (const StepBreakdown& step : device.steps) {
      if (const auto round = kept.rounds.find(step.index); round != kept.rounds.end())
        round->second.length = std::max(round->second.length, step.times.span());
    }
  }
  return unite(std::move(time));
}

// Splits the calls of a program without steps into equal rounds. A round's number encodes the total call
// count, so only ranks with equal counts are matched.
IntervalSet keep_equal_rounds(const std::vector<LocatedCall>& calls, RankCollectives& kept) {
  const size_t count = std::min(calls.size(), kMaxCalls);
  const size_t rounds = std::min(count, kRoundsWithoutSteps);
  Nanos until = calls.front().start;
  for (size_t i = 0; i < count; ++i) {
    Round& round =
        kept.rounds[-static_cast<int64_t>(calls.size() * kRoundsWithoutSteps - i * rounds / count)];
    round.calls.push_back(calls[i]);
    round.length += std::max(calls[i].end, until) - until;
    until = std::max(calls[i].end, until);
  }
  return unite({{calls.front().start, until}});
}

}  // namespace

std::optional<double> bus_factor(const CollectiveKind& kind) {
  if (kind.group_size < 2) return std::nullopt;
  const std::string word = plain_spelling(kind.name);
  const double others = (kind.group_size - 1.0) / kind.group_size;
  if (word.starts_with("allreduce")) return 2 * others;
  if (contains_any(word, std::array{"allgather", "reducescatter", "alltoall"})) return others;
  if (word == "broadcast" || word == "reduce" || word.starts_with("send") || word.starts_with("recv"))
    return 1.0;
  return std::nullopt;
}

CallsByKind calls_by_kind(RankCollectives& rank, int64_t round) {
  CallsByKind calls;
  for (CollectiveCall& call : rank.rounds.at(round).calls) {
    if (rank.kinds[call.kind].sync != SyncKind::kPair) calls[&rank.kinds[call.kind]].push_back(&call);
  }
  return calls;
}

void add_collectives(const Profile& profile, const Attribution& attribution, RankSummary& rank) {
  rank.collectives = std::make_shared<RankCollectives>();
  RankCollectives& kept = *rank.collectives;
  kept.world_size = profile.world_size.value_or(0);
  kept.step_times = sample_step_times(profile, rank);
  kept.stage = stage_from_groups(profile);
  const CollectiveFinder finder(profile, attribution.front());
  if (finder.calls.empty()) return;
  kept.has_steps = rank.typical_steps() > 0;
  const IntervalSet time =
      kept.has_steps ? keep_steps(profile, rank, finder.calls, kept) : keep_equal_rounds(finder.calls, kept);
  if (kept.rounds.empty()) return;

  // Keep only the kinds that occur in the kept rounds, and renumber them.
  std::vector<const CollectiveKind*> kinds(finder.kinds.size());
  for (const auto& [kind, index] : finder.kinds) kinds[index] = &kind;
  std::map<uint32_t, uint32_t> places;
  for (auto& [number, round] : kept.rounds) {
    for (CollectiveCall& call : round.calls) {
      const auto [place, added] = places.try_emplace(call.kind, static_cast<uint32_t>(places.size()));
      if (added) kept.kinds.push_back(*kinds[call.kind]);
      call.kind = place->second;
    }
  }
  kept.breakdown = break_down_time(profile, attribution, rank, time, finder.blocked, std::ssize(kept.rounds));
  if (kept.has_steps && rank.loop->shown_step) kept.shown_step = rank.loop->shown_step->index;
  const LocatedCall& worst = *std::ranges::max_element(finder.calls, {}, [&](const LocatedCall& call) {
    return std::pair(call.step != nullptr && call.step->index == kept.shown_step, call.exposed);
  });
  kept.location = worst.location;
  kept.line = profile.stacks.find(worst.line);
  if (!rank.devices.empty() && rank.devices.front().step_times)
    kept.compute = rank.devices.front().step_times->compute;
}

}  // namespace torchprof
