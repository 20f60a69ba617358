// Says who made an allocation, and who held a device's memory at an instant. A census knows the stack of
// every block. Of a block that was allocated in the instant's own window the spans say more: its operator
// and, in the backward pass, the forward operator's line.
#pragma once

#include <span>

#include "report/analyse/memory/memory.h"

namespace torchprof {

class MemoryHolders {
 public:
  MemoryHolders(const Profile& profile, const ProcessAttribution& attribution);

  // The outermost operator that was running on the moment's thread.
  [[nodiscard]] std::optional<NameIndex> operator_at(const MemoryMoment& moment) const;
  // `events` are the device's, up to and including the census's own.
  [[nodiscard]] MemoryInstant describe(const MemoryCensus& census, std::span<const MemoryEvent> events) const;

 private:
  struct Blame {
    FrameIndex frame{};
    ModuleIndex module{};
    std::optional<NameIndex> operator_name;
    bool backward = false;

    auto operator<=>(const Blame&) const = default;
  };
  struct Total {
    int64_t bytes = 0;
    int64_t blocks = 0;
  };

  [[nodiscard]] std::optional<SpanPlace> span_at(const MemoryMoment& moment) const;
  [[nodiscard]] Blame blame(StackIndex stack) const;
  [[nodiscard]] Blame blame(const MemoryMoment& moment) const;
  [[nodiscard]] MemorySource source_of(const Blame& blame) const;
  [[nodiscard]] std::vector<std::string> ranges_at(const MemoryMoment& moment) const;
  [[nodiscard]] std::map<Blame, Total> share_out(const MemoryCensus& census,
                                                 std::span<const MemoryEvent> events) const;
  static std::map<Blame, Total> by_line(const std::map<Blame, Total>& shares);
  [[nodiscard]] LargestHolders largest(const std::map<Blame, Total>& shares) const;

  const Profile& profile_;
  const ProcessAttribution& attribution_;
  const Process& process_;
  std::map<int64_t, uint32_t> tracks_;  // each thread's own, by tid
};

// The one that holds `time`, or null.
const Interval* window_at(const IntervalSet& windows, Nanos time);

}  // namespace torchprof
