#include "launcher/inspect/chain.h"

#include <fmt/format.h>

#include "launcher/inspect/tallies.h"
#include "report/io/readable.h"

namespace torchprof::inspector {
namespace {

constexpr std::string_view kAnyStep = "ProfilerStep#*";  // so that chains from different steps are equal
constexpr uint32_t kAbsentKey = UINT32_MAX;
constexpr uint32_t kAnyStepKey = kAbsentKey - 1;

// The instance's name and detail default to the link's.
void add(Chain& chain, Link link, LinkInstance instance = {}) {
  if (instance.name.empty()) instance.name = link.name;
  if (instance.detail.empty()) instance.detail = link.detail;
  chain.links.push_back(std::move(link));
  chain.instances.push_back(std::move(instance));
}

std::string describe_work(const PlacedEvent& placed) {
  const DeviceEvent& event = *placed.event;
  std::vector<std::string> facts;
  if (event.device >= 0) facts.push_back(fmt::format("device {}", event.device));
  if (event.stream >= 0) facts.push_back(fmt::format("stream {}", event.stream));
  if (event.shape.grid[0] != 0)
    facts.push_back(fmt::format("grid {}, block {}", fmt::join(event.shape.grid, "x"),
                                fmt::join(event.shape.block, "x")));
  if (event.bytes != 0) facts.push_back(readable_bytes(static_cast<double>(event.bytes)));
  if (placed.step != nullptr) facts.push_back(fmt::format("step {}", placed.step->index));
  return fmt::format("{}", fmt::join(facts, ", "));
}

}  // namespace

ChainFinder::ChainFinder(const Selection& selection, const ProcessSelection& part)
    : selection_(selection), part_(part), is_step_(selection.profile.names) {
  const Names& names = selection.profile.names;
  for (uint32_t i = 0; i < names.size(); ++i)
    is_step_[NameIndex{i}] = known_name_of(names[NameIndex{i}].text) == KnownName::kProfilerStep ? 1 : 0;
  for (const auto& [forward, backward] : part.process().links) {
    const Span& span = part.process().span(backward);
    forward_of_[&span] = forward;
    if (span.parent == kNoParent) continue;
    // The autograd engine's span around a backward node also covers the gradient accumulation after it.
    const Span& parent = part.process().span({backward.track, span.parent});
    if (names[parent.name].text.starts_with(kEnginePrefix)) forward_of_[&parent] = forward;
  }
}

void ChainFinder::add_with_ancestors(SpanPlace from, std::vector<SpanPlace>& places) const {
  for (; from.span != kNoParent; from.span = part_.process().span(from).parent) places.push_back(from);
}

ChainFinder::Causes ChainFinder::causes(const Event& event) const {
  const Process& process = part_.process();
  Causes found{.launch = event.device != nullptr ? event.device->launch : nullptr};
  if (const PlacedCall* call = event.device != nullptr ? found.launch : event.call) {
    found.enclosing = part_.source().enclosing(*call);
    found.owner = call->owner;
  } else if (const Span* span = event.span()) {
    found.owner = event.place;
    add_with_ancestors({event.place.track, span->parent}, found.enclosing);
    if (const auto caller = part_.source().caller_of(event.place.track)) {
      std::vector<SpanPlace> callers;
      add_with_ancestors({*caller, innermost_at(process.tracks[*caller], span->start)}, callers);
      std::ranges::copy_if(callers, std::back_inserter(found.enclosing), [&](SpanPlace place) {
        return selection_.profile.names[process.span(place).name].kind == SpanKind::kRange;
      });
    }
  }
  if (!found.owner) return found;
  for (SpanPlace place = *found.owner; place.span != kNoParent; place.span = process.span(place).parent) {
    const auto forward = forward_of_.find(&process.span(place));
    if (forward == forward_of_.end()) continue;
    add_with_ancestors(forward->second, found.forward);
    std::erase_if(found.forward, [&](SpanPlace outer) {
      return std::ranges::any_of(
          found.enclosing, [&](SpanPlace shared) { return &process.span(shared) == &process.span(outer); });
    });
    break;
  }
  return found;
}

Origin ChainFinder::origin_of(const Event& event, const Causes& causes) const {
  if (const auto maker = event.device != nullptr ? part_.source().maker_of(*event.device) : std::nullopt)
    return maker->origin();
  return causes.owner ? part_.source().origin(*causes.owner) : Origin();
}

std::vector<uint32_t> ChainFinder::key(const Event& event) const {
  const Causes found = causes(event);
  const auto number = [&](NameIndex name) {
    return is_step_[name] != 0 ? kAnyStepKey : static_cast<uint32_t>(name);
  };
  const Origin origin = origin_of(event, found);
  const std::optional<NameIndex> captured =
      event.device != nullptr ? event.device->event->captured_operator : std::nullopt;
  std::vector<uint32_t> key = {number(event.name()),
                               found.launch != nullptr ? number(found.launch->call->name) : kAbsentKey,
                               captured ? number(*captured) : kAbsentKey,
                               static_cast<uint32_t>(origin.stack),
                               static_cast<uint32_t>(origin.module),
                               static_cast<uint32_t>(found.enclosing.size())};
  for (const std::vector<SpanPlace>* places : {&found.enclosing, &found.forward}) {
    for (const SpanPlace place : *places) key.push_back(number(part_.process().span(place).name));
  }
  return key;
}

Chain ChainFinder::describe(const Event& event, bool short_names) const {
  const Profile& profile = selection_.profile;
  const Causes found = causes(event);
  Chain chain;
  const auto add_span = [&](SpanPlace place, bool forward) {
    const Span& span = part_.process().span(place);
    const Name& name = profile.names[span.name];
    const std::string_view role = !forward                        ? kind_of(name)
                                  : name.kind == SpanKind::kRange ? "forward range"
                                                                  : "forward operator";
    add(chain, {role, is_step_[span.name] != 0 ? std::string(kAnyStep) : name.text},
        {id_of(selection_, part_, place).text(),
         span.unfinished ? std::nullopt : std::optional(span.length()), name.text,
         span.unfinished ? "unfinished" : describe_inputs(profile.inputs[span.inputs])});
  };
  if (event.span() != nullptr) {
    add_span(event.place, false);
  } else {
    add(chain, {event.kind(profile.names), event.shown_name(profile.names, short_names)},
        {event.id.text(), event.time().length(), "",
         event.device != nullptr ? describe_work(*event.device) : ""});
  }
  if (event.device != nullptr) {
    if (const auto captured = event.device->event->captured_operator)
      add(chain, {"captured in", profile.names[*captured].text});
    if (const auto awaited = event.device->event->awaited)
      add(chain, {"waits for", fmt::format("an event on stream {}", awaited->stream)});
    if (found.launch == nullptr) {
      add(chain, {"note", "The event's launch call was not recorded."});
      return chain;
    }
    const CudaCall& call = *found.launch->call;
    add(chain, {"launch", profile.names[call.name].text},
        {id_of(selection_, part_, *found.launch).text(), call.length(), "",
         fmt::format("thread {}", call.tid)});
  }
  for (const SpanPlace place : found.enclosing) add_span(place, false);
  for (const SpanPlace place : found.forward) add_span(place, true);
  add_code(event, found, chain);
  return chain;
}

void ChainFinder::add_code(const Event& event, const Causes& causes, Chain& chain) const {
  const Profile& profile = selection_.profile;
  const Stacks& stacks = profile.stacks;
  const Origin origin = origin_of(event, causes);
  if (origin.module != ModuleIndex::kNone)
    add(chain, {"module", stacks[origin.module].full_path(), stacks[origin.module].type});
  if (origin.stack == StackIndex::kNone)
    return add(chain, {"note", "No Python stack was recorded for this event."});
  if (event.device != nullptr && event.device->event->captured_call) {
    add(chain, {"note", "The stack below is that of the graph's capture."});
  } else if (!causes.forward.empty() && part_.source().origin(causes.forward.front()).stack == origin.stack) {
    add(chain, {"note", "The stack below is that of the forward operator."});
  } else if (event.span() == nullptr && causes.owner &&
             profile.names[part_.process().span(*causes.owner).name].kind == SpanKind::kRange) {
    add(chain, {"note", "The call is in no operator, so the stack shows where its range was opened."});
  }
  for (StackIndex stack = origin.stack; stack != StackIndex::kNone; stack = stacks[stack].caller) {
    const Frame& frame = stacks[stacks[stack].frame];
    if (frame.file.empty() && frame.function.empty()) continue;
    add(chain, {"frame", describe_line(frame), frame.function, frame.file, frame.line, frame.users});
  }
}

}  // namespace torchprof::inspector
