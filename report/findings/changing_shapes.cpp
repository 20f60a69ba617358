// Finds an operator that is slow on the host whenever its shapes are new, because it plans, tunes or compiles
// a kernel for each shape.
#include <algorithm>
#include <set>

#include "report/findings/evidence/places.h"
#include "report/findings/evidence/repeated_calls.h"
#include "report/findings/rules.h"

namespace torchprof::rules::changing_shapes {
namespace {

constexpr double kMinShare = 0.1;
constexpr std::chrono::milliseconds kMinFirstCall(1);
constexpr int kMinRatio = 5;  // of a shape's first call to its later ones
constexpr size_t kMinShapes = 3;

struct TimedCall {
  SpanPlace place;
  Nanos self{};  // without nested operators and blocking calls into CUDA
};

// The calls of the operators that were ever slow, in time order for each shape.
std::map<NameIndex, std::map<InputsIndex, std::vector<TimedCall>>> list_calls(const RuleContext& context) {
  const ProcessAttribution& source = context.replay.source();
  const Process& process = source.process();
  std::map<SpanPlace, Nanos> blocked;
  for (const PlacedCall& placed : source.calls()) {
    if (placed.owner && placed.call->length() * kMinRatio >= kMinFirstCall &&
        placed.call->effect != CallEffect::kOther)
      blocked[*placed.owner] += placed.call->length();
  }
  std::map<NameIndex, std::map<InputsIndex, std::vector<TimedCall>>> calls;
  for (const uint32_t track : source.tracks_working_for(context.replay.steps().tid)) {
    const std::vector<Span>& spans = process.tracks[track].spans;
    std::vector<Nanos> self = transformed(spans, &Span::length);
    for (const Span& span : spans) {
      if (span.parent != kNoParent) self[span.parent] -= span.length();
    }
    for (auto each = blocked.lower_bound({track, 0}); each != blocked.end() && each->first.track == track;
         ++each)
      self[each->first.span] -= each->second;
    PerName<uint8_t> is_slow(context.profile.names);
    for (uint32_t i = 0; i < spans.size(); ++i) {
      if (self[i] >= kMinFirstCall && spans[i].inputs != InputsIndex::kNone) is_slow[spans[i].name] = 1;
    }
    for (uint32_t i = 0; i < spans.size(); ++i) {
      if (is_slow[spans[i].name] != 0 && !spans[i].cut)
        calls[spans[i].name][spans[i].inputs].push_back({{track, i}, self[i]});
    }
  }
  return calls;
}

struct SlowFirsts {
  std::vector<TimedCall> calls;
  std::vector<Nanos> repeats;  // for each of those shapes, its median later call
};

SlowFirsts find_slow_firsts(const RuleContext& context,
                            const std::map<InputsIndex, std::vector<TimedCall>>& shapes) {
  SlowFirsts found;
  size_t new_shapes = 0;
  for (const auto& [inputs, calls] : shapes) {
    if (calls.size() < 2 || !begins_in(context.typical, context.profile.main().span(calls.front().place)))
      continue;
    ++new_shapes;
    const Nanos repeat = median(transformed(std::span(calls).subspan(1), &TimedCall::self));
    if (calls.front().self < std::max<Nanos>(kMinFirstCall, repeat * kMinRatio)) continue;
    found.calls.push_back(calls.front());
    found.repeats.push_back(repeat);
  }
  return 2 * found.calls.size() > new_shapes ? found : SlowFirsts();
}

std::string_view fix_for(std::string_view name) {
  if (name.find("cudnn_attention") != std::string_view::npos)
    return "cuDNN builds a plan for each new length. Call torch.backends.cuda.enable_cudnn_sdp(False), so "
           "that attention "
           "uses another kernel, or keep the length fixed with a static cache.";
  if (name.find("cudnn_conv") != std::string_view::npos || name == "aten::convolution_backward")
    return "cuDNN chooses a kernel for each new size. Pad the inputs to a few sizes, and set "
           "torch.backends.cudnn.benchmark = False.";
  return "Pad the inputs to a few sizes, so that their shapes repeat.";
}

}  // namespace

Findings find(const RuleContext& context) {
  const Profile& profile = context.profile;
  const std::vector<const Step*> steps = steps_in_time_order(profile.loop);
  Findings findings;
  for (const auto& [name, shapes] : list_calls(context)) {
    const SlowFirsts slow = find_slow_firsts(context, shapes);
    const std::vector<Interval> time = transformed(
        slow.calls, [&](const TimedCall& call) { return Interval(profile.main().span(call.place)); });
    std::set<const Step*> seen_in;
    for (const Interval& call : time) seen_in.insert(step_at(steps, call.start));
    // A fixed set of shapes is new in the first step only.
    if (time.size() < kMinShapes || seen_in.size() < 2 || 2 * std::ssize(seen_in) < context.typical_steps)
      continue;

    Finding& finding = findings.emplace_back();
    const Nanos excess = sum_of(slow.calls, &TimedCall::self) - sum_of(slow.repeats, std::identity());
    const double kept = 1 - share_of(excess, sum_of(time, &Interval::length));
    predict(
        context, [kept, calls = unite(time)](Scenario& scenario) { scenario.scale_host(calls, kept); },
        kMinShare, finding);
    const SpanPlace place =
        std::ranges::max(slow.calls, {}, [&](const TimedCall& call) {
          return std::pair(context.shown.contains(profile.main().span(call.place).start), call.self);
        }).place;
    const Span& span = profile.main().span(place);
    finding.line = profile.stacks.users_line(context.replay.source().origin(place).stack);
    finding.location = {profile.main().pid, profile.main().tracks[place.track].tid, span};
    finding.title = fmt::format("{} is slow on the host whenever its shape is new, which costs {}.",
                                readable_name(profile.names[name].text), readable_gain(context, finding));
    add_evidence(finding, "The first call with a shape takes {}, and later calls with that shape take {}.",
                 readable_time(median(transformed(slow.calls, &TimedCall::self))),
                 readable_time(median(slow.repeats)));
    add_evidence(finding, "A new shape comes {}, such as {}.", readable_rate(context, time.size()),
                 readable_name(describe_inputs(profile.inputs[span.inputs]), 120));
    finding.fix = fix_for(profile.names[name].text);
  }
  return findings;
}

}  // namespace torchprof::rules::changing_shapes
