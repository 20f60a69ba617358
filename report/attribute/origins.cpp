#include "report/attribute/origins.h"

#include <queue>
#include <unordered_map>

#include "collector/base/large_vector.h"

namespace torchprof {
namespace {

uint64_t key_of(SpanPlace place) { return uint64_t{place.track} << 32 | place.span; }

// Maps each backward node to its forward operator. The autograd engine's span around a node is mapped too,
// because that span also contains the gradient accumulation that follows the node.
std::unordered_map<uint64_t, SpanPlace> forward_operators(const Names& names, const Process& process) {
  std::unordered_map<uint64_t, SpanPlace> forwards;
  forwards.reserve(2 * process.links.size());
  for (const auto& [forward, backward] : process.links) {
    forwards[key_of(backward)] = forward;
    const SpanPlace parent{backward.track, process.span(backward).parent};
    if (parent.span != kNoParent && names[process.span(parent).name].text.starts_with(kEnginePrefix))
      forwards[key_of(parent)] = forward;
  }
  return forwards;
}

// Whether a stack has a user frame or a module inside its innermost backward() call (or anywhere, without
// such a call). Outer frames only started the pass, so the forward operator's stack is more useful.
struct InsideBackward {
  bool users_frame = false;
  bool module = false;
};

std::vector<InsideBackward> inside_backward(const Stacks& stacks) {
  std::vector<InsideBackward> inside(stacks.size());
  for (uint32_t i = 1; i < stacks.size(); ++i) {
    const Call& call = stacks[StackIndex{i}];
    const Frame& frame = stacks[call.frame];
    if (frame.file.ends_with("torch/autograd/__init__.py")) continue;
    const InsideBackward& caller = inside[static_cast<size_t>(call.caller)];
    inside[i] = {caller.users_frame || frame.users, caller.module || call.module != ModuleIndex::kNone};
  }
  return inside;
}

// Visits all threads' spans in time order, so that a forward operator comes before its backward operator.
template <typename Visit>
void each_span_in_time_order(const Process& process, Visit visit) {
  using Next = std::tuple<Nanos, uint32_t, uint32_t>;
  std::priority_queue<Next, std::vector<Next>, std::greater<>> queue;
  for (uint32_t track = 0; track < process.tracks.size(); ++track) {
    if (!process.tracks[track].spans.empty()) queue.emplace(process.span({track, 0}).start, track, 0);
  }
  while (!queue.empty()) {
    auto [start, track, position] = queue.top();
    queue.pop();
    const std::vector<Span>& spans = process.tracks[track].spans;
    const Nanos until = queue.empty() ? Nanos::max() : std::get<Nanos>(queue.top());
    for (; position < spans.size() && spans[position].start <= until; ++position)
      visit(SpanPlace{track, position});
    if (position < spans.size()) queue.emplace(spans[position].start, track, position);
  }
}

}  // namespace

Origins::Origins(const Profile& profile, const Process& process) {
  const std::unordered_map<uint64_t, SpanPlace> forwards = forward_operators(profile.names, process);
  const std::vector<InsideBackward> inside = inside_backward(profile.stacks);
  std::vector<std::vector<bool>> in_operator;  // inside an operator, with no call from Python in between
  for (const Track& track : process.tracks) {
    origins_.push_back(large_vector<Origin>(track.spans.size()));
    in_operator.emplace_back(track.spans.size());
  }
  NameCache is_engine(profile.names, [](std::string_view text) { return text.starts_with(kEnginePrefix); });
  each_span_in_time_order(process, [&](SpanPlace place) {
    const Span& span = process.span(place);
    const Name& name = profile.names[span.name];
    const bool has_parent = span.parent != kNoParent;
    Origin origin = has_parent ? origins_[place.track][span.parent] : Origin();
    const bool of_engine = span.backward || is_engine[span.name];
    if (const auto forward = of_engine ? forwards.find(key_of(place)) : forwards.end();
        forward != forwards.end()) {
      origin.stack = (*this)[forward->second].stack;
      origin.module = (*this)[forward->second].module;
    } else if (span.stack != StackIndex::kNone) {
      const InsideBackward& own = inside[static_cast<size_t>(span.stack)];
      if (!origin.backward || own.users_frame || origin.stack == StackIndex::kNone) origin.stack = span.stack;
      if (!origin.backward || own.module) origin.module = profile.stacks.module(span.stack);
    }
    origin.backward |= of_engine;
    const bool inner = has_parent && in_operator[place.track][span.parent] && span.stack == StackIndex::kNone;
    origin.outermost = name.kind == SpanKind::kOperator && !inner;
    in_operator[place.track][place.span] = name.kind == SpanKind::kOperator || inner;
    origins_[place.track][place.span] = origin;
  });
}

}  // namespace torchprof
