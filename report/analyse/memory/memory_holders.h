// Finds the code that held a device's memory at an instant. A MemoryCensus gives the stack of every live
// block. For a block allocated in the same window as the census, the spans add the allocating operator and,
// in the backward pass, the line of the matching forward operator.
#pragma once

#include <span>

#include "report/analyse/memory/memory.h"

namespace torchprof {

class MemoryHolders {
 public:
  MemoryHolders(const Profile& profile, const ProcessAttribution& attribution);

  // The outermost operator that was running on the moment's thread.
  [[nodiscard]] std::optional<NameIndex> operator_at(const MemoryMoment& moment) const;
  // `events` must be the device's events, up to and including the one at which the census was taken.
  [[nodiscard]] MemoryInstant describe(const MemoryCensus& census, std::span<const MemoryEvent> events) const;

 private:
  struct Site {
    FrameIndex frame{};
    ModuleIndex module{};
    std::optional<NameIndex> operator_name;
    bool backward = false;

    auto operator<=>(const Site&) const = default;
  };
  struct Held {
    int64_t bytes = 0;
    int64_t blocks = 0;

    void add(const Held& more) { *this = {bytes + more.bytes, blocks + more.blocks}; }
  };

  [[nodiscard]] std::optional<SpanPlace> span_at(const MemoryMoment& moment) const;
  [[nodiscard]] Site site_of(StackIndex stack) const;
  [[nodiscard]] Site site_of(const MemoryMoment& moment) const;
  [[nodiscard]] MemorySource source_of(const Site& site) const;
  [[nodiscard]] std::vector<std::string> ranges_at(const MemoryMoment& moment) const;
  [[nodiscard]] std::map<Site, Held> bytes_by_site(const MemoryCensus& census,
                                                   std::span<const MemoryEvent> events) const;
  static std::map<Site, Held> by_line(const std::map<Site, Held>& shares);
  [[nodiscard]] LargestHolders largest(const std::map<Site, Held>& shares) const;

  const Profile& profile_;
  const ProcessAttribution& attribution_;
  const Process& process_;
  std::map<int64_t, uint32_t> tracks_;  // the index of each thread's lane 0 track, by tid
};

}  // namespace torchprof
