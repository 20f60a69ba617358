#include "report/read/recording/launch_spans.h"

#include "collector/recording/markers.h"
#include "report/io/readable.h"
#include "report/model/kernel_names.h"

namespace torchprof {

NameIndex LaunchContext::name_for(const DeviceEvent& work) const {
  return profile.names.intern(short_kernel_name(profile.names[work.name].text), SpanKind::kOperator);
}

void add_launch_spans(const LaunchContext& context, const GpuActivity& gpu) {
  constexpr std::chrono::milliseconds kMaxSkew(100);
  const Recording& recording = context.recording;
  if (recording.gpu.launch_sites.empty()) return;
  std::unordered_multimap<uint64_t, const CudaCall*> calls;
  for (const CudaCall& call : gpu.calls) calls.emplace(call.correlation, &call);
  std::unordered_map<uint64_t, const DeviceEvent*> work;
  for (const DeviceEvent& event : gpu.events) work.try_emplace(event.correlation, &event);
  std::unordered_map<NameIndex, NameIndex> span_names;
  for (const LaunchSiteRecord& site : recording.gpu.launch_sites) {
    const StackIndex stack = context.stacks[StackId{site.head.value}];
    const auto thread = recording.threads.find(site.thread);
    const auto event = work.find(site.correlation);
    if (thread == recording.threads.end() || event == work.end() ||
        !context.deserves_span(stack, (site.head.flags & kInsideOperator) != 0))
      continue;
    const Nanos time = context.clock.unix_time(site.time);
    const auto [first, last] = calls.equal_range(site.correlation);
    const auto call = std::find_if(first, last, [&](const auto& each) {
      return Interval{each.second->start - kMaxSkew, each.second->end + kMaxSkew}.contains(time);
    });
    if (call == last) continue;
    Span span{*call->second};
    span.stack = stack;
    if (event->second->graph != 0) {
      span.name = context.profile.names.intern(kGraphReplayName, SpanKind::kOperator);
    } else {
      const auto [name, added] = span_names.try_emplace(event->second->name);
      if (added) name->second = context.name_for(*event->second);
      span.name = name->second;
    }
    std::vector<Track>& tracks = context.process.tracks;
    auto track = std::ranges::find(tracks, thread->second.tid, &Track::tid);
    if (track == tracks.end())
      track = tracks.insert(track, {thread->second.tid, valid_utf8(field_text(thread->second.name))});
    track->spans.push_back(span);
  }
}

}  // namespace torchprof
