#include "shim/cuda/activity_store.h"

#include "shim/cuda/driver.h"

namespace torchprof {
namespace {

// The writer id of the GPU's event stream. Thread buffers are numbered from 1.
constexpr uint32_t kGpuWriter = 0;
// Work that starts this soon after a window is kept, because its launch record may not have arrived yet.
constexpr std::chrono::milliseconds kLaunchSlack(500);
constexpr size_t kMaxWindows = 256;
constexpr size_t kMaxAwaited = 1 << 16;

const TickInterval* window_at(const std::vector<TickInterval>& windows, Ticks time, int64_t slack = 0) {
  const auto after = std::ranges::upper_bound(windows, time, {}, &TickInterval::begin);
  if (after == windows.begin()) return nullptr;
  const TickInterval& window = *(after - 1);
  return time + -slack <= window.end ? &window : nullptr;
}

}  // namespace

ActivityStore::ActivityStore(RecordingWriter& recording, ScheduleController& controller)
    : recording_(recording), controller_(controller), events_(recording.pool(), kGpuWriter) {}

void ActivityStore::store(ActivityBatch& batch, const CuptiClock& clock, Ticks traced_until) {
  const std::vector<TickInterval> windows = controller_.recent_windows();
  FileHeader& header = recording_.header();
  const Anchor now = take_anchor(header.clock);
  const int64_t slack = ClockLine(header.first_anchor, now).tick_count(kLaunchSlack);
  const auto convert = [&](TickInterval& time) { time = {clock.ticks(time.begin), clock.ticks(time.end)}; };

  std::erase_if(batch.calls, [&](const CudaCallRecord& call) {
    const TickInterval* window = window_at(windows, clock.ticks(call.time.begin));
    if (window == nullptr)
      return !batch.replays.contains(call.correlation) || clock.ticks(call.time.begin) >= traced_until;
    if (call.correlation == 0) return false;
    auto& [lowest, highest] =
        correlations_.try_emplace(window->begin, call.correlation, call.correlation).first->second;
    lowest = std::min(lowest, call.correlation);
    highest = std::max(highest, call.correlation);
    return false;
  });
  while (correlations_.size() > kMaxWindows) correlations_.erase(correlations_.begin());
  std::erase_if(batch.events, [&](const DeviceEventRecord& event) {
    return !was_launched_in_window(event.correlation) &&
           window_at(windows, clock.ticks(event.time.begin), slack) == nullptr;
  });

  // Store in launch order, so that each chunk covers one interval of the program, as a thread's chunks do.
  std::ranges::sort(batch.calls, {}, &CudaCallRecord::correlation);
  std::ranges::sort(batch.events, {}, &DeviceEventRecord::correlation);
  note_arrivals(batch);
  auto event = batch.events.begin();
  const auto store_events_up_to = [&](uint32_t correlation) {
    for (; event != batch.events.end() && event->correlation <= correlation; ++event) {
      convert(event->time);
      events_.append(*event);
      if (event->device == kNoId || !described_devices_.insert(event->device).second) continue;
      recording_.journal().append(describe_device(event->device));
    }
  };
  for (CudaCallRecord& call : batch.calls) {
    convert(call.time);
    if (call.correlation != 0) events_.set_time(call.time.begin);
    events_.append(call);
    store_events_up_to(call.correlation);
  }
  store_events_up_to(UINT32_MAX);

  // Count lost records only near a window, because those between windows would have been discarded anyway.
  const bool in_window = window_at(windows, now.ticks, slack) != nullptr;
  for (const EventUseRecord& use : batch.event_uses) {
    if (in_window || was_launched_in_window(use.correlation)) events_.append(use);
  }
  const auto invalid = std::ranges::count_if(
      batch.invalid, [&](uint32_t id) { return in_window || was_launched_in_window(id); });
  store_release(header.gpu_invalid, header.gpu_invalid + static_cast<uint64_t>(invalid));
  if (in_window) store_release(header.gpu_dropped, header.gpu_dropped + batch.unreadable);
}

// The batch's events must be sorted by correlation id.
void ActivityStore::note_arrivals(const ActivityBatch& batch) {
  const auto is_ours = [&](uint32_t correlation) { return was_launched_in_window(correlation); };
  // A launch during a graph's capture never gets work, so old launches are eventually forgotten.
  if (awaited_.size() > kMaxAwaited) awaited_.erase(awaited_.begin(), awaited_.end() - kMaxAwaited / 2);
  std::ranges::copy_if(batch.launches, std::back_inserter(awaited_), is_ours);
  std::erase_if(awaited_, [&](uint32_t correlation) {
    return std::ranges::binary_search(batch.events, correlation, {}, &DeviceEventRecord::correlation);
  });
  work_arrived_ = std::ranges::any_of(batch.events, is_ours, &DeviceEventRecord::correlation);
}

bool ActivityStore::was_launched_in_window(uint32_t correlation) const {
  // Search from the newest window, which usually is the first to start at or below this correlation id.
  const auto window = std::find_if(correlations_.rbegin(), correlations_.rend(),
                                   [&](const auto& each) { return each.second.first <= correlation; });
  return window != correlations_.rend() && correlation <= window->second.second;
}

}  // namespace torchprof
