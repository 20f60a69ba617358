// Finds the GPU work that a sync or a stream waited for. CUPTI's records say so where there are any, and
// otherwise the order of the calls and the times of the work do. No answer contradicts the recorded times.
#pragma once

#include <map>
#include <unordered_map>

#include "report/attribute/attribution.h"

namespace torchprof {

using StreamId = std::pair<int32_t, int64_t>;  // the device and its stream

inline StreamId stream_of(const DeviceEvent& event) { return {event.device, event.stream}; }

struct AwaitedWork {
  StreamId stream;
  std::optional<uint32_t> task;  // unset for the stream's last work in the lap before
  Nanos end = Nanos::min();      // as recorded
};

// Is told of the calls and the work in the order of their launch.
class StreamWaits {
 public:
  StreamWaits(const Names& names, const ProcessAttribution& source);

  void add_call(const PlacedCall& placed);
  void add_work(const PlacedEvent& placed, uint32_t task, bool from_loop);

  // The stream's latest work so far.
  [[nodiscard]] AwaitedWork latest_on(StreamId stream) const;
  [[nodiscard]] std::vector<AwaitedWork> awaited_by_host(const PlacedCall& placed);
  // The work on other streams. `ready` is when the work could have started, had it waited for none.
  std::vector<AwaitedWork> awaited_by_work(const DeviceEvent& work, Nanos ready);

 private:
  enum class Scope : uint8_t { kNone, kDevice, kStream, kEvent, kStreamWait };
  struct Queued {
    uint32_t task = 0;
    Nanos launched{};
    Nanos end{};
  };

  static Scope scope_of(std::string_view call);
  [[nodiscard]] std::optional<AwaitedWork> before_event(const DeviceEvent& sync) const;
  [[nodiscard]] std::optional<AwaitedWork> last_to_end_in(const Interval& time,
                                                          std::optional<StreamId> except) const;

  NameCache<Scope (*)(std::string_view)> scopes_;
  std::unordered_map<const PlacedCall*, const DeviceEvent*> sync_records_;
  bool has_event_records_ = false;
  std::unordered_map<uint64_t, Nanos> call_starts_;  // by correlation id
  std::map<StreamId, std::vector<Queued>> streams_;
  std::optional<StreamId> current_;               // where the loop last launched work
  std::multimap<StreamId, AwaitedWork> pending_;  // for each stream's next work
  bool has_unrecorded_wait_ = false;
};

}  // namespace torchprof
