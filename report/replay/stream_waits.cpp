#include "report/replay/stream_waits.h"

#include <algorithm>

#include "report/analyse/host/step_times.h"
#include "report/model/kernel_names.h"

namespace torchprof {
namespace {

// A device's clock is only fitted to the host's.
constexpr std::chrono::microseconds kClockError(10);
// Work that starts this much later than its own stream and its launch allow has waited for something else.
constexpr std::chrono::microseconds kMinLateness(10);
// These bound the search in a program that uses a new stream for everything.
constexpr size_t kMaxStreams = 64;

}  // namespace

StreamWaits::StreamWaits(const Names& names, const ProcessAttribution& source) : scopes_(names, scope_of) {
  for (const PlacedEvent& placed : source.events()) {
    if (placed.is_work()) {
      if (streams_.size() < kMaxStreams) streams_[stream_of(*placed.event)];
    } else if (placed.launch != nullptr) {
      sync_records_[placed.launch] = placed.event;
      has_event_records_ |= placed.event->awaited.has_value();
    }
  }
}

StreamWaits::Scope StreamWaits::scope_of(std::string_view call) {
  const auto has = [&](auto... parts) { return contains_any(call, std::array{parts...}); };
  if (has("StreamWaitEvent")) return Scope::kStreamWait;
  // Freeing device memory waits for the device, unless the free is queued on a stream.
  if (has("DeviceSync", "CtxSync", "ThreadSync") || (has("Free") && !has("Async"))) return Scope::kDevice;
  if (has("StreamSync", "QueueFinish")) return Scope::kStream;
  return has("Sync", "EventWait") ? Scope::kEvent : Scope::kNone;
}

void StreamWaits::add_call(const PlacedCall& placed) {
  if (has_event_records_) call_starts_[placed.call->correlation] = placed.call->start;
  if (scopes_[placed.call->name] != Scope::kStreamWait) return;
  has_unrecorded_wait_ = !has_event_records_;
  const auto record = sync_records_.find(&placed);
  if (record == sync_records_.end()) return;
  if (const std::optional<AwaitedWork> work = before_event(*record->second))
    pending_.emplace(stream_of(*record->second), *work);
}

void StreamWaits::add_work(const PlacedEvent& placed, uint32_t task, bool from_loop) {
  streams_[stream_of(*placed.event)].push_back({task, placed.launched(), placed.event->end});
  if (from_loop) current_ = stream_of(*placed.event);
}

AwaitedWork StreamWaits::latest_on(StreamId stream) const {
  const auto found = streams_.find(stream);
  if (found == streams_.end() || found->second.empty()) return {stream};
  return {stream, found->second.back().task, found->second.back().end};
}

std::optional<AwaitedWork> StreamWaits::before_event(const DeviceEvent& sync) const {
  const auto recorded = sync.awaited ? call_starts_.find(sync.awaited->correlation) : call_starts_.end();
  if (!sync.awaited || recorded == call_starts_.end()) return std::nullopt;
  auto stream = streams_.find({sync.device, sync.awaited->stream});
  // A sync on the host need not say which device its event is on.
  if (stream == streams_.end())
    stream = std::ranges::find(streams_, sync.awaited->stream,
                               [](const auto& entry) { return entry.first.second; });
  if (stream == streams_.end()) return std::nullopt;
  const auto after = std::ranges::upper_bound(stream->second, recorded->second, {}, &Queued::launched);
  if (after == stream->second.begin()) return AwaitedWork{stream->first};
  return AwaitedWork{stream->first, after[-1].task, after[-1].end};
}

std::optional<AwaitedWork> StreamWaits::last_to_end_in(const Interval& time,
                                                       std::optional<StreamId> except) const {
  std::optional<AwaitedWork> last;
  size_t searched = 0;
  for (const auto& [stream, queued] : streams_) {
    if (++searched > kMaxStreams) break;
    const auto after = std::ranges::upper_bound(queued, time.end, {}, &Queued::end);
    if (stream != except && after != queued.begin() && after[-1].end >= (last ? last->end : time.start))
      last = {stream, after[-1].task, after[-1].end};
  }
  return last;
}

std::vector<AwaitedWork> StreamWaits::awaited_by_host(const PlacedCall& placed) {
  const CudaCall& call = *placed.call;
  const Scope scope = scopes_[call.name];
  const auto found = sync_records_.find(&placed);
  const DeviceEvent* record = found != sync_records_.end() ? found->second : nullptr;
  std::vector<AwaitedWork> awaited;
  if (scope == Scope::kDevice) {
    for (auto stream = streams_.begin(); stream != streams_.end() && awaited.size() < kMaxStreams; ++stream)
      awaited.push_back(latest_on(stream->first));
  } else if (const std::optional<AwaitedWork> work =
                 record != nullptr ? before_event(*record) : std::nullopt) {
    awaited.push_back(*work);
  } else if (scope == Scope::kStream && record != nullptr && record->stream >= 0) {
    awaited.push_back(latest_on(stream_of(*record)));
  } else if (scope == Scope::kStream && (current_ || !streams_.empty())) {
    awaited.push_back(latest_on(current_.value_or(streams_.begin()->first)));
  }
  const Interval during{call.start, call.end + kClockError};
  std::erase_if(awaited, [&](const AwaitedWork& work) { return work.end > during.end; });
  // If the call blocked for longer than that work explains, it waited for whatever ended just before it did.
  const bool is_explained = std::ranges::any_of(
      awaited, [&](const AwaitedWork& work) { return work.end >= call.end - kMaxGapBetweenKernels; });
  if (scope == Scope::kStream || scope == Scope::kEvent) {
    if (const std::optional<AwaitedWork> work =
            is_explained ? std::nullopt : last_to_end_in(during, std::nullopt))
      awaited.push_back(*work);
  }
  return awaited;
}

std::vector<AwaitedWork> StreamWaits::awaited_by_work(const DeviceEvent& work, Nanos ready) {
  const StreamId own = stream_of(work);
  const Nanos latest_end = work.start + Nanos(kClockError) / 10;
  std::vector<AwaitedWork> awaited;
  const auto [first, last] = pending_.equal_range(own);
  for (auto each = first; each != last && awaited.size() < kMaxStreams; ++each)
    awaited.push_back(each->second);
  pending_.erase(first, last);
  // A wait that did not delay the work leaves no trace in the times, but would matter after a change.
  if (std::exchange(has_unrecorded_wait_, false) && current_ && current_ != own)
    awaited.push_back(latest_on(*current_));
  if (work.start - ready >= kMinLateness || (work.graph != 0 && work.start > ready)) {
    if (const std::optional<AwaitedWork> other = last_to_end_in({ready, latest_end}, own))
      awaited.push_back(*other);
  }
  std::erase_if(awaited, [&](const AwaitedWork& each) { return each.end > latest_end; });
  return awaited;
}

}  // namespace torchprof
