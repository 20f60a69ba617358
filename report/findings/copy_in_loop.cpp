// Finds needless copies in the loop: uploads in each layer, and dtype casts that are immediately undone.
#include "report/findings/evidence/blocking_calls.h"
#include "report/findings/rules.h"

namespace torchprof::rules::copy_in_loop {
namespace {

constexpr double kMinShare = 0.05;
constexpr double kMinTripsPerStep = 0.5;
constexpr double kMinUploadsPerStep = 4;
constexpr size_t kMaxLines = 3;

struct Cast {
  const TensorShape* from = nullptr;
  const TensorShape* to = nullptr;
};

// Only the nested aten::copy_ has both dtypes. A cast that changes nothing has no such copy.
std::optional<Cast> cast_at(const Profile& profile, SpanPlace place) {
  const std::vector<Span>& spans = profile.main().tracks[place.track].spans;
  const std::string& name = profile.names[spans[place.span].name].text;
  if (name != "aten::to" && name != "aten::type_as") return std::nullopt;
  for (size_t i = place.span + 1; i < spans.size() && spans[i].start < spans[place.span].end; ++i) {
    const Inputs& inputs = profile.inputs[spans[i].inputs];
    if (profile.names[spans[i].name].text != "aten::copy_" || inputs.size() < 2 ||
        inputs[0].tensors.empty() || inputs[1].tensors.empty())
      continue;
    const Cast cast{&inputs[1].tensors.front(), &inputs[0].tensors.front()};
    if (cast.from->dtype != cast.to->dtype && cast.from->device == cast.to->device) return cast;
  }
  return std::nullopt;
}

bool undoes(const Cast& second, const Cast& first) {
  return second.from->sizes == first.to->sizes && second.from->dtype == first.to->dtype &&
         second.to->dtype == first.from->dtype;
}

struct RoundTrips {
  std::vector<BlamedCall> calls;
  std::map<SpanPlace, size_t> parts;  // maps an operator to its index in `calls`
};

// Autocast's casts are nested in the operator that needs them, so they are never outermost and never match.
RoundTrips find_round_trips(const RuleContext& context) {
  const Process& process = context.profile.main();
  RoundTrips trips;
  for (uint32_t track = 0; track < process.tracks.size(); ++track) {
    const Track& thread = process.tracks[track];
    std::optional<Cast> before;
    uint32_t first = 0;
    for (uint32_t i = 0; i < thread.spans.size(); ++i) {
      if (!context.attribution.front().origin({track, i}).outermost) continue;
      const std::optional<Cast> cast = cast_at(context.profile, {track, i});
      const Span& first_cast = thread.spans[first];
      const Span& second_cast = thread.spans[i];
      if (cast && before && undoes(*cast, *before) && begins_in(context.typical, first_cast)) {
        trips.parts[{track, first}] = trips.parts[{track, i}] = trips.calls.size();
        trips.calls.push_back({hull(first_cast, second_cast),
                               SpanPlace{track, first},
                               first_cast.name,
                               thread.tid,
                               {first_cast, second_cast}});
        before.reset();
      } else {
        before = cast;
        first = i;
      }
    }
  }
  return trips;
}

// Adds the operators of the backward pass, which casts the gradients in the same way.
void add_backward(const ProcessAttribution& source, RoundTrips& trips) {
  for (const auto& [forward, backward] : source.process().links) {
    const auto part = trips.parts.find(source.outermost_call(forward));
    if (part == trips.parts.end()) continue;
    if (trips.parts.try_emplace(source.outermost_call(backward), part->second).second)
      trips.calls[part->second].parts.push_back(source.process().span(backward));
  }
}

// Removes the operators in that time, with their waits and their work on the GPU.
Edit remove_operators(IntervalSet time) {
  return [time = std::move(time)](Scenario& scenario) { scenario.remove_calls(time); };
}

void add_round_trips(const RuleContext& context, Findings& findings) {
  RoundTrips trips = find_round_trips(context);
  if (trips.calls.empty()) return;
  add_backward(context.attribution.front(), trips);
  std::vector<BlamedLine> lines = repeated_lines(context, trips.calls, kMinTripsPerStep);
  if (lines.empty()) return;

  Finding& finding = findings.emplace_back(blame_lines(context, lines, remove_operators, kMinShare));
  finding.title = fmt::format("A tensor is cast to another dtype and straight back {}, which costs {}.",
                              readable_rate(context, calls_of(lines)), readable_gain(context, finding));
  for (const BlamedLine& line : first_n(lines, kMaxLines)) {
    const std::optional<SpanPlace> place = line.calls.front().place;
    const std::optional<Cast> cast = place ? cast_at(context.profile, *place) : std::nullopt;
    if (!cast) continue;
    add_evidence(finding,
                 "{} converts {} to {} {}, and the next operator converts it back. The pair costs {}.",
                 readable_call(line.name, line.frame), readable_name(cast->from->dtype),
                 readable_name(cast->to->dtype), readable_rate(context, line.calls.size()),
                 readable_cost(context, line.cost));
  }
  finding.fix = "Unless the rounding is intended, remove both casts and keep the tensor in one dtype.";
}

// A batch is uploaded before any kernel runs on it, whereas a layer's upload comes between kernels.
std::vector<BlamedCall> uploads_between_kernels(const RuleContext& context) {
  const ProcessAttribution& source = context.attribution.front();
  const Process& process = source.process();
  std::vector<std::pair<Nanos, bool>> marks;  // true for a kernel launch, false for the end of a fetch
  for (const PlacedEvent& placed : source.events()) {
    if (placed.event->kind == DeviceEventKind::kKernel) marks.emplace_back(placed.launched(), true);
  }
  for (const SpanPlace fetch : loop_fetches(context)) marks.emplace_back(process.span(fetch).end, false);
  std::ranges::sort(marks);
  const bool knows_modules = context.profile.stacks.module_count() > 1;
  std::vector<BlamedCall> calls;
  Nanos previous = Nanos::min();
  for (const BlockingCall& blocking : blocking_calls(context)) {
    const PlacedCall& placed = *blocking.placed;
    if (!blocking.uploads || !blocking.pageable || !placed.owner) continue;
    const SpanPlace place = source.outermost_call(*placed.owner);
    const Span& span = process.span(place);
    const auto after = std::ranges::lower_bound(marks, std::pair(placed.call->start, false));
    const bool between = after != marks.begin() && (after - 1)->second && (after - 1)->first > previous;
    previous = placed.call->start;
    const bool in_layer = knows_modules ? source.origin(place).module != ModuleIndex::kNone : between;
    if (in_layer && source.origin(place).outermost && begins_in(context.typical, span))
      calls.push_back({process.span(*placed.owner), place, span.name, placed.call->tid});
  }
  std::ranges::sort(calls, {}, &BlamedCall::start);
  return calls;
}

void add_uploads(const RuleContext& context, Findings& findings) {
  std::vector<BlamedLine> lines =
      repeated_lines(context, uploads_between_kernels(context), kMinUploadsPerStep);
  if (lines.empty()) return;

  Finding& finding = findings.emplace_back(blame_lines(context, lines, remove_operators, kMinShare));
  finding.title =
      fmt::format("The model's layers copy a tensor to the GPU {}, which leaves the GPU idle for {}.",
                  readable_rate(context, calls_of(lines)), readable_gain(context, finding));
  for (const BlamedLine& line : first_n(lines, kMaxLines)) {
    add_evidence(finding, "{} copies to the GPU {}, which leaves the GPU idle for {}.",
                 readable_call(line.name, line.frame), readable_rate(context, line.calls.size()),
                 readable_cost(context, line.cost));
  }
  finding.fix =
      "Build the tensor once and keep it on the GPU with register_buffer. If the tensor changes, create it "
      "directly on the GPU, as in torch.arange(n, device=x.device).";
}

}  // namespace

Findings find(const RuleContext& context) {
  Findings findings;
  const RuleContext measured = with_gpu_data_only(context);
  add_round_trips(measured, findings);
  if (drives_gpu(context)) add_uploads(measured, findings);
  return findings;
}

}  // namespace torchprof::rules::copy_in_loop
