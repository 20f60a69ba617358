#include "report/analyse/memory/memory_holders.h"

#include <unordered_map>

namespace torchprof {
namespace {

constexpr size_t kMaxHolders = 24;
constexpr size_t kMaxRanges = 8;

// Returns the allocations made at or after `since` that no later event frees, oldest first.
std::vector<const MemoryEvent*> live_allocations(std::span<const MemoryEvent> events, Nanos since) {
  std::unordered_map<uint64_t, const MemoryEvent*> live;
  for (auto event = std::ranges::lower_bound(events, since, {}, &MemoryEvent::time); event != events.end();
       ++event) {
    if (event->bytes < 0) {
      live.erase(event->address);
    } else if (event->address != 0) {
      live[event->address] = &*event;
    }
  }
  std::vector<const MemoryEvent*> found = values_of(live);
  std::ranges::sort(found);
  return found;
}

}  // namespace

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
  const std::optional<SpanPlace> place = span_at(moment);
  if (!place) return std::nullopt;
  const SpanPlace call = attribution_.outermost_call(*place);
  return attribution_.origin(call).outermost ? std::optional(process_.span(call).name) : std::nullopt;
}

MemoryHolders::Site MemoryHolders::site_of(StackIndex stack) const {
  return {profile_.stacks.users_frame(stack), profile_.stacks.module(stack)};
}

MemoryHolders::Site MemoryHolders::site_of(const MemoryMoment& moment) const {
  Site found = site_of(moment.stack);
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

MemorySource MemoryHolders::source_of(const Site& site) const {
  MemorySource source{profile_.stacks[site.frame]};
  source.backward = site.backward;
  if (site.module != ModuleIndex::kNone) source.module = profile_.stacks[site.module].full_path();
  if (site.operator_name) source.operator_name = profile_.names[*site.operator_name].text;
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

std::map<MemoryHolders::Site, MemoryHolders::Held> MemoryHolders::bytes_by_site(
    const MemoryCensus& census, std::span<const MemoryEvent> events) const {
  std::map<StackIndex, Held> by_stack = {{StackIndex::kNone, {census.allocated, 0}}};
  for (const Holding& holding : census.holdings) {
    by_stack[StackIndex::kNone].bytes -= holding.bytes;
    by_stack[holding.stack].add({holding.bytes, holding.blocks});
  }
  std::map<Site, Held> shares;
  if (const Interval* window = window_at(process_.windows, census.time)) {
    for (const MemoryEvent* event : live_allocations(events, window->start)) {
      Held& pool = by_stack[by_stack.contains(event->stack) ? event->stack : StackIndex::kNone];
      // The census has no room for this block, so the block was freed and the event was lost.
      if (pool.bytes < event->bytes) continue;
      pool.add({-event->bytes, -1});
      shares[site_of(*event)].add({event->bytes, 1});
    }
  }
  for (const auto& [stack, total] : by_stack) {
    if (total.bytes > 0) shares[site_of(stack)].add(total);
  }
  return shares;
}

// Merges sites by line. A merged row keeps its module, and its operator, only if all its blocks agree.
std::map<MemoryHolders::Site, MemoryHolders::Held> MemoryHolders::by_line(
    const std::map<Site, Held>& shares) {
  std::map<Site, std::pair<Site, Held>> lines;
  for (const auto& [site, total] : shares) {
    Site key{.frame = site.frame, .backward = site.backward};
    if (site.frame == FrameIndex::kNone) key.operator_name = site.operator_name;
    if (site.frame == FrameIndex::kNone && !site.operator_name) key.module = site.module;
    auto& [common, sum] = lines.try_emplace(key, site, Held()).first->second;
    if (common.module != site.module) common.module = ModuleIndex::kNone;
    if (common.operator_name != site.operator_name) common.operator_name.reset();
    sum.add(total);
  }
  std::map<Site, Held> merged;
  for (const auto& [key, line] : lines) merged.insert(line);
  return merged;
}

LargestHolders MemoryHolders::largest(const std::map<Site, Held>& shares) const {
  LargestHolders holders;
  for (const auto& [site, total] : shares)
    holders.rows.push_back({source_of(site), total.bytes, total.blocks});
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
                        .source = source_of(site_of(census))};
  if (census.reserved > 0) instant.reserved = census.reserved;
  for (const Step& step : profile_.loop.steps) {
    if (step.contains(census.time)) instant.step = step.index;
  }
  std::map<Site, Held> shares = bytes_by_site(census, events);
  if (const auto unknown = shares.extract(Site())) instant.unattributed = unknown.mapped().bytes;
  instant.holders = largest(shares);
  instant.lines = largest(by_line(shares));
  return instant;
}

}  // namespace torchprof
