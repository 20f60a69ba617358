#include "report/analyse/flops/flops.h"

#include <fmt/format.h>

#include <cmath>

#include "collector/recording/markers.h"
#include "report/analyse/flops/costed_calls.h"

namespace torchprof {
namespace {

// The lists are limited because summary.json is embedded in the HTML report.
constexpr size_t kMaxCountedShapes = 200;
constexpr size_t kMaxOtherShapes = 40;
constexpr size_t kMaxFlopsRanges = 100;
constexpr size_t kMaxFlopsModules = 400;
constexpr size_t kMaxTensorsShown = 8;

std::string_view readable_dtype(std::string_view dtype) {
  static constexpr auto kNames = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"float", "float32"},
      {"double", "float64"},
      {"c10::Half", "float16"},
      {"c10::BFloat16", "bfloat16"},
      {"signed char", "int8"},
      {"unsigned char", "uint8"},
      {"short int", "int16"},
      {"int", "int32"},
      {"long int", "int64"},
      {"long", "int64"},
      {"c10::complex<float>", "complex64"},
      {"c10::complex<double>", "complex128"},
  });
  for (const auto& [cpp_name, torch_name] : kNames) {
    if (dtype == cpp_name) return torch_name;
  }
  return dtype.starts_with("c10::") ? dtype.substr(5) : dtype;
}

// The device work that a costed call launched, directly or through nested calls.
struct LaunchedWork {
  Nanos time{};
  bool has_kernel = false;
  bool incomplete = false;  // one of the call's kernels is missing from the profile
};

// What one replay of a CUDA graph ran of one captured call.
struct ReplayedCall {
  std::optional<FlopCost> cost;
  Nanos time{};
  uint64_t runs = 0;  // more than one in a WHILE node
  std::map<uint64_t, uint64_t> runs_by_node;
};

// What one call adds to a FlopTotal.
struct CallFlops {
  CheckedCount flops;
  CheckedCount performed;
  CheckedCount bytes;
  bool left_out = false;
  bool backward = false;
  bool in_steps = false;

  void add_to(FlopTotal& total) const {
    (backward ? total.backward : total.forward) += flops;
    total.performed += performed;
    total.bytes += bytes;
    total.left_out += left_out ? 1 : 0;
    if (!in_steps) return;
    total.in_steps += flops;
    total.left_out_in_steps += left_out ? 1 : 0;
  }
};

std::pair<int64_t, uint64_t> sort_key(const FlopTotal& total) {
  return {total.flops().if_positive().value_or(0), total.left_out};
}

class FlopCounter {
 public:
  FlopCounter(const Profile& profile, const IntervalSet& steps)
      : profile_(profile),
        steps_(steps),
        costs_(profile),
        operators_(profile.names),
        ranges_(profile.names),
        modules_(profile.stacks.module_count()) {}

  void add(const ProcessAttribution& source) {
    calls_.clear();
    launched_.clear();
    for (const Track& track : source.process().tracks) {
      calls_.push_back(costs_.pick(track));
      launched_.emplace_back(calls_.back().size());
    }
    add_device_work(source);
    add_replays(source);
    for (uint32_t track = 0; track < calls_.size(); ++track) {
      add_host_time(source, track);
      for (size_t i = 0; i < calls_[track].size(); ++i) add_call(source, track, i);
    }
  }

  void fill_in(std::vector<OperatorTotals>& rows) const {
    std::map<std::string_view, FlopTotal> totals;
    for (uint32_t i = 0; i < profile_.names.size(); ++i) {
      const FlopTotal& total = operators_[NameIndex{i}];
      if (total.flops() != 0 && total.left_out == 0) totals[profile_.names[NameIndex{i}].text] = total;
    }
    for (OperatorTotals& row : rows) {
      const auto found = totals.find(row.name.text);
      if (row.name.kind == SpanKind::kOperator && found != totals.end())
        row.flops = found->second.flops().if_positive();
    }
  }

  FlopFigures finish() {
    figures_.in_device_time = device_time_ > Nanos();
    figures_.rate = figures_.in_device_time ? device_rate_ : host_rate_;
    list_shapes();
    for (const auto& [key, count] : left_out_)
      figures_.left_out.push_back({profile_.names[key.first].text, key.second, count});
    keep_largest(figures_.left_out, kMaxOtherShapes, &LeftOut::count);
    for (uint32_t i = 0; i < profile_.names.size(); ++i) {
      const RangeEntry& range = ranges_[NameIndex{i}];
      const std::string& name = profile_.names[NameIndex{i}].text;
      // torch.profiler gives each step its own range name, and those would crowd out the program's ranges.
      if (range.last_charge != 0 && known_name_of(name) != KnownName::kProfilerStep)
        figures_.ranges.push_back({name, range.total});
    }
    keep_largest(figures_.ranges, kMaxFlopsRanges, [](const RangeFlops& row) { return sort_key(row.total); });
    for (uint32_t i = 1; i < modules_.size(); ++i) {
      if (modules_[i].flops() != 0 || modules_[i].left_out > 0)
        figures_.modules.push_back({profile_.stacks[ModuleIndex{i}], modules_[i]});
    }
    keep_largest(figures_.modules, kMaxFlopsModules,
                 [](const ModuleFlops& row) { return sort_key(row.total); });
    return std::move(figures_);
  }

 private:
  struct RangeEntry {
    FlopTotal total;
    uint64_t last_charge = 0;  // keeps a recursive range from counting a call twice
  };
  struct CachedRow {
    ShapeTotals* row = nullptr;
    std::optional<FlopStatus> status;
  };

  ShapeTotals& shape_row(const Span& span, std::optional<FlopStatus> status) {
    CachedRow& cached = cached_rows_[name_and_inputs(span)];
    if (cached.row != nullptr && cached.status == status) return *cached.row;
    ShapeTotals row = describe_tensors(profile_.inputs[span.inputs]);
    row.name = profile_.names[span.name].text;
    row.status = status;
    std::string key =
        fmt::format("{} {} {} {} {}", static_cast<uint32_t>(span.name),
                    status ? static_cast<int>(*status) : -1, row.shapes, row.dtypes, row.device.name());
    cached = {&shapes_.try_emplace(std::move(key), std::move(row)).first->second, status};
    return *cached.row;
  }

  [[nodiscard]] std::optional<size_t> costed_around(SpanPlace place) const {
    return call_around(calls_[place.track], place.span);
  }

  void add_device_work(const ProcessAttribution& source) {
    std::vector<bool> has_work(source.calls().size());
    for (const PlacedEvent& placed : source.events()) {
      if (!placed.is_work()) continue;
      device_time_ += placed.event->length();
      if (placed.launch == nullptr) continue;
      has_work[placed.launch - source.calls().data()] = true;
      const std::optional<SpanPlace> owner = placed.launch->owner;
      if (!owner || placed.event->captured_call) continue;
      const Span& span = source.process().span(*owner);
      if (const std::optional<size_t> call = costed_around(*owner)) {
        launched_[owner->track][*call].time += placed.event->length();
        launched_[owner->track][*call].has_kernel |= placed.event->kind == DeviceEventKind::kKernel;
      } else if (profile_.names[span.name].kind == SpanKind::kOperator) {
        shape_row(span, std::nullopt).on_device += placed.event->length();
      }
    }
    for (size_t i = 0; i < has_work.size(); ++i) {
      const PlacedCall& placed = source.calls()[i];
      if (!has_work[i] && placed.owner && placed.call->effect == CallEffect::kLaunch) {
        if (const auto call = costed_around(*placed.owner))
          launched_[placed.owner->track][*call].incomplete = true;
      }
    }
  }

  // No operator runs during the replay of a CUDA graph. Each call that was captured counts once for each time
  // that its nodes ran.
  void add_replays(const ProcessAttribution& source) {
    const ProcessAttribution* captures = source.graph_captures();
    std::vector<std::vector<CostedCall>> captured;
    if (captures != nullptr)
      captured =
          transformed(captures->process().tracks, [&](const Track& track) { return costs_.pick(track); });
    std::map<const PlacedCall*, std::vector<const DeviceEvent*>> replays;
    for (const PlacedCall& placed : source.calls()) {
      if (placed.call->effect == CallEffect::kGraphLaunch) replays[&placed];
    }
    for (const PlacedEvent& placed : source.events()) {
      if (const auto replay = replays.find(placed.launch); replay != replays.end() && placed.is_work())
        replay->second.push_back(placed.event);
    }
    for (const auto& [launch, work] : replays) {
      const bool in_steps = begins_in(source.process().own_part_of(steps_), *launch->call);
      std::map<SpanPlace, ReplayedCall> calls;
      bool has_unknown_work = work.empty();
      for (const DeviceEvent* event : work) {
        has_unknown_work |= event->kind == DeviceEventKind::kKernel && !event->captured_call;
        if (!event->captured_call) continue;
        SpanPlace place = *event->captured_call;
        const std::optional<size_t> costed = call_around(captured[place.track], place.span);
        if (costed) place.span = captured[place.track][*costed].span;
        ReplayedCall& call = calls[place];
        if (costed) call.cost = captured[place.track][*costed].cost;
        call.time += event->length();
        call.runs = std::max(call.runs, ++call.runs_by_node[event->graph_node]);
      }
      for (const auto& [place, call] : calls)
        add_replayed_call(source, *launch, in_steps, {captures, place}, call);
      if (!has_unknown_work) continue;
      ++left_out_[{launch->call->name, FlopStatus::kGraphReplay}];
      const Origin origin = launch->innermost ? source.origin(*launch->innermost) : Origin();
      charge(source, launch->innermost, origin.module,
             {.left_out = true, .backward = origin.backward, .in_steps = in_steps});
    }
  }

  void add_replayed_call(const ProcessAttribution& source, const PlacedCall& launch, bool in_steps,
                         const Maker& maker, const ReplayedCall& call) {
    ShapeTotals& row = shape_row(maker.span(), call.cost ? std::optional(call.cost->status) : std::nullopt);
    row.count += call.runs;
    row.on_device += call.time;
    if (!call.cost)
      add_bytes(source, launch.innermost, costs_.bytes(maker.span()) * static_cast<int64_t>(call.runs), row);
    for (uint64_t run = 0; call.cost && run < call.runs; ++run) {
      if (add_cost(source, launch.innermost, maker, *call.cost, in_steps, row))
        add_rate(*call.cost, call.time / static_cast<int64_t>(call.runs), row, device_rate_);
    }
  }

  // Adds the self time of the operators that are neither costed calls nor nested in one.
  void add_host_time(const ProcessAttribution& source, uint32_t track) {
    const Process& process = source.process();
    const std::vector<Span>& spans = process.tracks[track].spans;
    std::vector<ShapeTotals*> rows(spans.size());
    auto call = calls_[track].begin();
    for (uint32_t i = 0; i < spans.size(); ++i) {
      const Span& span = spans[i];
      const Nanos length = process.recorded_length(span);
      if (span.parent != kNoParent && rows[span.parent] != nullptr) rows[span.parent]->host -= length;
      if (call != calls_[track].end() && call->span == i) {
        i = call++->last;
      } else if (profile_.names[span.name].kind == SpanKind::kOperator) {
        rows[i] = &shape_row(span, std::nullopt);
        rows[i]->host += length;
        if (span.cut && !begins_in(process.windows, span)) continue;
        ++rows[i]->count;
        if (costs_.byte_formula(span) && !calls_itself(spans, i) &&
            (rows[i]->device.is_cpu() || !begins_in(process.gpu.capturing, span)))
          add_bytes(source, SpanPlace{track, i}, costs_.bytes(span), *rows[i]);
      }
    }
  }

  // PyTorch reports a call again once autocast has cast its inputs, or a scalar has become a tensor.
  static bool calls_itself(const std::vector<Span>& spans, uint32_t outer) {
    for (size_t i = outer + 1; i < spans.size() && spans[i].start < spans[outer].end; ++i) {
      if (spans[i].name == spans[outer].name) return true;
    }
    return false;
  }

  void add_bytes(const ProcessAttribution& source, std::optional<SpanPlace> place, CheckedCount bytes,
                 ShapeTotals& row) {
    if (!bytes.if_positive()) return;
    row.bytes += bytes;
    if (place) charge_ranges(source, *place, {.bytes = bytes, .backward = source.origin(*place).backward});
  }

  void add_call(const ProcessAttribution& source, uint32_t track, size_t position) {
    const Process& process = source.process();
    const FlopCost& cost = calls_[track][position].cost;
    const LaunchedWork& launched = launched_[track][position];
    const SpanPlace place{track, calls_[track][position].span};
    const Span& span = process.span(place);
    if (span.cut && !begins_in(process.windows, span)) return;
    ShapeTotals& row = shape_row(span, cost.status);
    row.host += process.recorded_length(span);
    if (!row.device.is_cpu() && begins_in(process.gpu.capturing, span))
      return;  // it counts when it is replayed
    ++row.count;
    row.on_device += launched.time;
    if (!add_cost(source, place, {&source, place}, cost, begins_in(process.own_part_of(steps_), span), row))
      return;
    // torch.profiler does not say where a tensor is, but it does list the machine's GPUs.
    const bool no_gpu = process.gpu.windows.empty() && process.gpu.devices.empty();
    const bool on_cpu = row.device.is_cpu() || (!row.device.is_known() && no_gpu);
    const Nanos time = on_cpu ? span.length() : launched.time;
    if (on_cpu || (launched.has_kernel && !launched.incomplete))
      add_rate(cost, time, row, on_cpu ? host_rate_ : device_rate_);
  }

  // `place` is where the program was when the work was launched. Returns whether the call's FLOPs are known.
  bool add_cost(const ProcessAttribution& source, std::optional<SpanPlace> place, const Maker& maker,
                const FlopCost& cost, bool in_steps, ShapeTotals& row) {
    if (cost.status == FlopStatus::kNoWork) return false;
    const CallFlops amount{.flops = cost.flops,
                           .performed = cost.performed == 1  ? cost.flops
                                        : cost.performed > 0 ? cost.flops / std::lround(1 / cost.performed)
                                                             : CheckedCount::unknown(),
                           .bytes = cost.bytes,
                           .left_out = cost.status != FlopStatus::kCounted,
                           .backward = maker.origin().backward,
                           .in_steps = in_steps};
    amount.add_to(operators_[maker.span().name]);
    charge(source, place, maker.origin().module, amount);
    if (amount.left_out) {
      ++left_out_[{maker.span().name, cost.status}];
      return false;
    }
    row.flops += cost.flops;
    row.bytes += cost.bytes;
    row.performed = std::min(row.performed, cost.performed);
    return true;
  }

  static void add_rate(const FlopCost& cost, Nanos time, ShapeTotals& row, FlopRate& total) {
    if (time <= Nanos()) return;
    for (FlopRate* rate : {&row.rate, &total}) {
      rate->flops += static_cast<double>(cost.flops.if_positive().value_or(0));
      rate->bytes += static_cast<double>(cost.bytes.if_positive().value_or(0));
      rate->time += time;
    }
  }

  // Adds `amount` to the rank's total, to `module` and its ancestors, and to every range that encloses
  // `place`.
  void charge(const ProcessAttribution& source, std::optional<SpanPlace> place, ModuleIndex module,
              const CallFlops& amount) {
    amount.add_to(figures_.total);
    for (; module != ModuleIndex::kNone; module = profile_.stacks[module].parent)
      amount.add_to(modules_[static_cast<size_t>(module)]);
    if (place) charge_ranges(source, *place, amount);
  }

  void charge_ranges(const ProcessAttribution& source, SpanPlace place, const CallFlops& amount) {
    ++charges_;
    const auto climb = [&](const Track& track, uint32_t innermost) {
      for (uint32_t i = innermost; i != kNoParent; i = track.spans[i].parent) {
        if (profile_.names[track.spans[i].name].kind != SpanKind::kRange) continue;
        RangeEntry& range = ranges_[track.spans[i].name];
        if (std::exchange(range.last_charge, charges_) != charges_) amount.add_to(range.total);
      }
    };
    const Process& process = source.process();
    climb(process.tracks[place.track], place.span);
    if (const std::optional<uint32_t> caller = source.caller_of(place.track); caller && amount.backward)
      climb(process.tracks[*caller], innermost_at(process.tracks[*caller], process.span(place).start));
  }

  void list_shapes() {
    const auto time_of = [&](const ShapeTotals& row) {
      return figures_.in_device_time ? row.on_device : row.host;
    };
    std::vector<ShapeTotals> others;
    for (auto& [key, row] : shapes_) {
      const bool counted = row.status == FlopStatus::kCounted;
      if (const std::optional<int64_t> bytes = row.bytes.if_positive();
          bytes && !row.status && row.device.is_cpu())
        row.rate = {.bytes = static_cast<double>(*bytes), .time = row.host};
      (counted ? figures_.counted_time : figures_.uncounted_time) += time_of(row);
      if (row.count > 0 && !row.shapes.empty())
        (counted ? figures_.shapes : others).push_back(std::move(row));
    }
    if (figures_.in_device_time) figures_.uncounted_time = device_time_ - figures_.counted_time;
    figures_.counted_shapes = figures_.shapes.size();
    const auto size = [&](const ShapeTotals& row) { return std::pair(time_of(row), row.host); };
    keep_largest(figures_.shapes, kMaxCountedShapes, size);
    keep_largest(others, kMaxOtherShapes, size);
    figures_.shapes.insert(figures_.shapes.end(), others.begin(), others.end());
    keep_largest(figures_.shapes, SIZE_MAX, size);
  }

  const Profile& profile_;
  const IntervalSet& steps_;
  CallCosts costs_;
  // The costed calls of the current process, and the work that each launched, by track.
  std::vector<std::vector<CostedCall>> calls_;
  std::vector<std::vector<LaunchedWork>> launched_;

  FlopFigures figures_;
  FlopRate host_rate_;
  FlopRate device_rate_;
  Nanos device_time_{};
  uint64_t charges_ = 0;
  PerName<FlopTotal> operators_;
  PerName<RangeEntry> ranges_;
  std::vector<FlopTotal> modules_;
  std::map<std::pair<NameIndex, FlopStatus>, uint64_t> left_out_;
  std::map<std::string, ShapeTotals> shapes_;
  std::unordered_map<uint64_t, CachedRow> cached_rows_;
};

}  // namespace

// Scalars are left out because they may differ from call to call, as an optimizer's step size does.
ShapeTotals describe_tensors(const Inputs& inputs) {
  ShapeTotals row;
  std::vector<std::string> arguments;
  std::vector<std::string_view> dtypes;
  for (const Input& input : inputs) {
    std::vector<std::string> sizes;
    for (size_t i = 0; i < input.tensors.size(); ++i) {
      const TensorShape& tensor = input.tensors[i];
      if (i < kMaxTensorsShown) sizes.push_back(fmt::format("[{}]", fmt::join(tensor.sizes, ", ")));
      if (i == kMaxTensorsShown) sizes.push_back(fmt::format("{} more", input.tensors.size() - i));
      const std::string_view dtype = readable_dtype(tensor.dtype);
      if (!dtype.empty() && std::ranges::find(dtypes, dtype) == dtypes.end()) dtypes.push_back(dtype);
      // An operator on a GPU may take a scalar as a tensor on the CPU.
      if (!row.device.is_known() || (row.device.is_cpu() && tensor.device.is_known()))
        row.device = tensor.device;
    }
    std::string text = fmt::format("{}", fmt::join(sizes, ", "));
    if (input.kind == Input::Kind::kTensorList) text = "(" + (text.empty() ? "…" : text) + ")";
    if (!text.empty()) arguments.push_back(std::move(text));
  }
  row.shapes = fmt::format("{}", fmt::join(arguments, ", "));
  row.dtypes = fmt::format("{}", fmt::join(dtypes, ", "));
  return row;
}

FlopFigures count_flops(const Profile& profile, const Attribution& attribution,
                        const IntervalSet& typical_steps, std::vector<OperatorTotals>& rows) {
  FlopCounter counter(profile, typical_steps);
  for (const ProcessAttribution& source : attribution) counter.add(source);
  counter.fill_in(rows);
  return counter.finish();
}

}  // namespace torchprof
