#include "launcher/inspect/chain.h"

#include <fmt/format.h>

#include "launcher/inspect/tallies.h"
#include "report/io/readable.h"

namespace torchprof::inspector {
namespace {

constexpr std::string_view kAnyStep = "ProfilerStep#*";
constexpr uint32_t kNothing = UINT32_MAX;

void add(Chain& chain, Link link, Particulars particulars = {}) {
  if (particulars.name.empty()) particulars.name = link.name;
  if (particulars.detail.empty()) particulars.detail = link.detail;
  chain.links.push_back(std::move(link));
  chain.particulars.push_back(std::move(particulars));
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
    forwards_[&span] = forward;
    if (span.parent == kNoParent) continue;
    // The engine's own span around a node also holds the sums of gradients that follow it.
    const Span& parent = part.process().span({backward.track, span.parent});
    if (names[parent.name].text.starts_with(kEnginePrefix)) forwards_[&parent] = forward;
  }
}

void ChainFinder::climb(SpanPlace from, std::vector<SpanPlace>& places) const {
  for (; from.span != kNoParent; from.span = part_.process().span(from).parent) places.push_back(from);
}

ChainFinder::Causes ChainFinder::causes(const Event& event) const {
  const Process& process = part_.process();
  Causes found{.launch = event.device != nullptr ? event.device->launch : nullptr};
  if (const PlacedCall* call = event.device != nullptr ? found.launch : event.call) {
    found.around = part_.source().enclosing(*call);
    found.blamed = call->owner;
  } else if (const Span* span = event.span()) {
    found.blamed = event.place;
    climb({event.place.track, span->parent}, found.around);
    if (const auto caller = part_.source().caller_of(event.place.track)) {
      std::vector<SpanPlace> callers;
      climb({*caller, innermost_at(process.tracks[*caller], span->start)}, callers);
      std::ranges::copy_if(callers, std::back_inserter(found.around), [&](SpanPlace place) {
        return selection_.profile.names[process.span(place).name].kind == SpanKind::kRange;
      });
    }
  }
  if (!found.blamed) return found;
  for (SpanPlace place = *found.blamed; place.span != kNoParent; place.span = process.span(place).parent) {
    const auto forward = forwards_.find(&process.span(place));
    if (forward == forwards_.end()) continue;
    climb(forward->second, found.forward);
    std::erase_if(found.forward, [&](SpanPlace outer) {
      return std::ranges::any_of(
          found.around, [&](SpanPlace shared) { return &process.span(shared) == &process.span(outer); });
    });
    break;
  }
  return found;
}

std::vector<uint32_t> ChainFinder::key(const Event& event) const {
  const Causes found = causes(event);
  const auto number = [&](NameIndex name) {
    return is_step_[name] != 0 ? kNothing - 1 : static_cast<uint32_t>(name);
  };
  const Origin origin = found.blamed ? part_.source().origin(*found.blamed) : Origin();
  const std::optional<NameIndex> captured =
      event.device != nullptr ? event.device->event->captured_operator : std::nullopt;
  std::vector<uint32_t> key = {number(event.name()),
                               found.launch != nullptr ? number(found.launch->call->name) : kNothing,
                               captured ? number(*captured) : kNothing,
                               static_cast<uint32_t>(origin.stack),
                               static_cast<uint32_t>(origin.module),
                               static_cast<uint32_t>(found.around.size())};
  for (const std::vector<SpanPlace>* places : {&found.around, &found.forward}) {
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
    if (found.launch == nullptr) {
      add(chain, {"note", "Its launch call was not recorded."});
      return chain;
    }
    const CudaCall& call = *found.launch->call;
    add(chain, {"launch", profile.names[call.name].text},
        {id_of(selection_, part_, *found.launch).text(), call.length(), "",
         fmt::format("thread {}", call.tid)});
  }
  for (const SpanPlace place : found.around) add_span(place, false);
  for (const SpanPlace place : found.forward) add_span(place, true);
  add_code(event, found, chain);
  return chain;
}

void ChainFinder::add_code(const Event& event, const Causes& causes, Chain& chain) const {
  const Profile& profile = selection_.profile;
  const Stacks& stacks = profile.stacks;
  const Origin origin = causes.blamed ? part_.source().origin(*causes.blamed) : Origin();
  if (origin.module != ModuleIndex::kNone)
    add(chain, {"module", describe_module(stacks[origin.module]), stacks[origin.module].type});
  if (!causes.blamed || origin.stack == StackIndex::kNone)
    return add(chain, {"note", "No Python stack was recorded for it."});
  if (!causes.forward.empty() && part_.source().origin(causes.forward.front()).stack == origin.stack) {
    add(chain, {"note", "The stack is the forward operator's."});
  } else if (event.span() == nullptr &&
             profile.names[part_.process().span(*causes.blamed).name].kind == SpanKind::kRange) {
    add(chain, {"note", "No operator made the call. The stack is where the range was opened."});
  }
  for (StackIndex stack = origin.stack; stack != StackIndex::kNone; stack = stacks[stack].caller) {
    const Frame& frame = stacks[stacks[stack].frame];
    if (frame.file.empty() && frame.function.empty()) continue;
    add(chain, {"frame", describe_line(frame), frame.function, frame.file, frame.line, frame.users});
  }
}

}  // namespace torchprof::inspector
