#include "report/analyse/memory/memory_holders.h"

#include <unordered_map>

namespace torchprof {
namespace {

constexpr size_t kMaxHolders = 24;
constexpr size_t kMaxRanges = 8;

// The allocations from `since` on that no later event frees, oldest first.
std::vector<const MemoryEvent*> survivors(std::span<const MemoryEvent> events, Nanos since) {
  std::unordered_map<uint64_t, const MemoryEvent*> live;
  for (auto event = std::ranges::lower_bound(events, since, {}, &MemoryEvent::time); event != events.end();
       ++event) {
    if (event->bytes < 0) {
      live.erase(event->address);
    } else if (event->address != 0) {
      live[event->address] = &*event;
    }
  }
  std::vector<const MemoryEvent*> found;
  found.reserve(live.size());
  for (const auto& [address, event] : live) found.push_back(event);
  std::ranges::sort(found);
  return found;
}

}  // namespace

const Interval* window_at(const IntervalSet& windows, Nanos time) {
  const auto window = std::ranges::lower_bound(windows, time, {}, &Interval::end);
  return window != windows.end() && window->start <= time ? &*window : nullptr;
}

MemoryHolders::MemoryHolders(const Profile& profile, const ProcessAttribution& attribution)
    : profile_(profile), attribution_(attribution), process_(attribution.process()) {
  for (uint32_t i = 0; i < process_.tracks.size(); ++i) {
    if (process_.tracks[i].lane == 0) tracks_.emplace(process_.tracks[i].tid, i);
  }
}

std::optional<SpanPlace> MemoryHolders::span_at(const MemoryMoment& moment) const {
  const auto track = tracks_.find(moment.tid);
  if (track == tracks_.end()) return std::nullopt;
  const uint32_t span = innermost_at(process_.tracks[track->second], moment.time);
  return span == kNoParent ? std::nullopt : std::optional(SpanPlace{track->second, span});
}

std::optional<NameIndex> MemoryHolders::operator_at(const MemoryMoment& moment) const {
  for (SpanPlace place = span_at(moment).value_or(SpanPlace{0, kNoParent}); place.span != kNoParent;
       place.span = process_.span(place).parent) {
    if (attribution_.origin(place).outermost) return process_.span(place).name;
  }
  return std::nullopt;
}

MemoryHolders::Blame MemoryHolders::blame(StackIndex stack) const {
  return {profile_.stacks.users_frame(stack), profile_.stacks.module(stack)};
}

MemoryHolders::Blame MemoryHolders::blame(const MemoryMoment& moment) const {
  Blame found = blame(moment.stack);
  const std::optional<SpanPlace> place = span_at(moment);
  found.operator_name = operator_at(moment);
  if (!place || !found.operator_name) return found;
  const Origin& origin = attribution_.origin(*place);
  found.backward = origin.backward;
  if (origin.stack != StackIndex::kNone && (origin.backward || moment.stack == StackIndex::kNone))
    found.frame = profile_.stacks.users_frame(origin.stack);
  if (origin.backward || moment.stack == StackIndex::kNone) found.module = origin.module;
  return found;
}

MemorySource MemoryHolders::source_of(const Blame& blame) const {
  const Frame& frame = profile_.stacks[blame.frame];
  MemorySource source{.file = frame.file,
                      .line = frame.line,
                      .at_definition = frame.at_definition,
                      .function = frame.function,
                      .backward = blame.backward};
  if (blame.module != ModuleIndex::kNone) {
    const Module& module = profile_.stacks[blame.module];
    source.module = module.path.empty() ? module.model : module.model + "." + module.path;
  }
  if (blame.operator_name) source.operator_name = profile_.names[*blame.operator_name].text;
  return source;
}

std::vector<std::string> MemoryHolders::ranges_at(const MemoryMoment& moment) const {
  std::vector<std::string> ranges;
  const auto add_ranges_of = [&](uint32_t position) {
    const Track& track = process_.tracks[position];
    for (uint32_t span = innermost_at(track, moment.time); span != kNoParent && ranges.size() < kMaxRanges;
         span = track.spans[span].parent) {
      const Name& name = profile_.names[track.spans[span].name];
      if (name.kind == SpanKind::kRange) ranges.insert(ranges.begin(), name.text);
    }
  };
  if (const auto track = tracks_.find(moment.tid); track != tracks_.end()) {
    add_ranges_of(track->second);
    if (const std::optional<uint32_t> caller = attribution_.caller_of(track->second)) add_ranges_of(*caller);
  }
  return ranges;
}

std::map<MemoryHolders::Blame, MemoryHolders::Total> MemoryHolders::share_out(
    const MemoryCensus& census, std::span<const MemoryEvent> events) const {
  std::map<StackIndex, Total> by_stack = {{StackIndex::kNone, {census.allocated, 0}}};
  for (const Holding& holding : census.holdings) {
    by_stack[StackIndex::kNone].bytes -= holding.bytes;
    by_stack[holding.stack].bytes += holding.bytes;
    by_stack[holding.stack].blocks += holding.blocks;
  }
  std::map<Blame, Total> shares;
  const auto add = [&](const Blame& to, const Total& total) {
    Total& share = shares[to];
    share = {share.bytes + total.bytes, share.blocks + total.blocks};
  };
  if (const Interval* window = window_at(process_.windows, census.time)) {
    for (const MemoryEvent* event : survivors(events, window->start)) {
      Total& pool = by_stack[by_stack.contains(event->stack) ? event->stack : StackIndex::kNone];
      // Its free was lost.
      if (pool.bytes < event->bytes) continue;
      pool = {pool.bytes - event->bytes, pool.blocks - 1};
      add(blame(*event), {event->bytes, 1});
    }
  }
  for (const auto& [stack, total] : by_stack) {
    if (total.bytes > 0) add(blame(stack), total);
  }
  return shares;
}

// A line keeps its module and its operator if all its blocks agree on them.
std::map<MemoryHolders::Blame, MemoryHolders::Total> MemoryHolders::by_line(
    const std::map<Blame, Total>& shares) {
  std::map<Blame, std::pair<Blame, Total>> lines;
  for (const auto& [who, total] : shares) {
    Blame key{.frame = who.frame, .backward = who.backward};
    if (who.frame == FrameIndex::kNone) key.operator_name = who.operator_name;
    if (who.frame == FrameIndex::kNone && !who.operator_name) key.module = who.module;
    auto& [common, sum] = lines.try_emplace(key, who, Total()).first->second;
    if (common.module != who.module) common.module = ModuleIndex::kNone;
    if (common.operator_name != who.operator_name) common.operator_name.reset();
    sum = {sum.bytes + total.bytes, sum.blocks + total.blocks};
  }
  std::map<Blame, Total> merged;
  for (const auto& [key, line] : lines) merged.insert(line);
  return merged;
}

LargestHolders MemoryHolders::largest(const std::map<Blame, Total>& shares) const {
  LargestHolders holders;
  for (const auto& [who, total] : shares) holders.rows.push_back({source_of(who), total.bytes, total.blocks});
  std::ranges::stable_sort(holders.rows, std::greater(), &MemoryHolder::bytes);
  for (; holders.rows.size() > kMaxHolders; holders.rows.pop_back())
    holders.rest += holders.rows.back().bytes;
  return holders;
}

MemoryInstant MemoryHolders::describe(const MemoryCensus& census, std::span<const MemoryEvent> events) const {
  MemoryInstant instant{.time = census.time - profile_.life.start,
                        .allocated = census.allocated,
                        .recorded = window_at(process_.windows, census.time) != nullptr,
                        .ranges = ranges_at(census),
                        .source = source_of(blame(census))};
  if (census.reserved > 0) instant.reserved = census.reserved;
  for (const Step& step : profile_.loop.steps) {
    if (step.start <= census.time && census.time < step.end) instant.step = step.index;
  }
  std::map<Blame, Total> shares = share_out(census, events);
  if (const auto unknown = shares.extract(Blame())) instant.unattributed = unknown.mapped().bytes;
  instant.holders = largest(shares);
  instant.lines = largest(by_line(shares));
  return instant;
}

}  // namespace torchprof
