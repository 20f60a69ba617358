// A common view of spans, CUDA calls and device events, each with an id. An id is the event's position in its
// rank, counted before any filter is applied, so it depends only on the recording.
#pragma once

#include "collector/base/text.h"
#include "collector/recording/markers.h"
#include "report/attribute/selection.h"
#include "report/model/kernel_names.h"

namespace torchprof::inspector {

// Each family of events is numbered separately. The enumerator's value is the letter in the family's ids.
enum class Family : char { kDevice = 'k', kSpan = 'o', kCall = 'c' };

struct EventId {
  int rank = 0;
  Family family{};
  uint64_t number = 0;  // starts at 1

  // "k17" in rank 0, "r3k17" in rank 3. Spreadsheets do not mistake these forms for a time or a number.
  [[nodiscard]] std::string text() const {
    return (rank == 0 ? "" : "r" + std::to_string(rank)) + static_cast<char>(family) + std::to_string(number);
  }
  static std::optional<EventId> parse(std::string_view text) {
    const size_t letter = text.find_first_of("koc");
    if (letter == std::string_view::npos || (letter != 0 && text[0] != 'r')) return std::nullopt;
    const std::optional<int> rank = letter == 0 ? 0 : parse_number<int>(text.substr(1, letter - 1));
    const std::optional<uint64_t> number = parse_number<uint64_t>(text.substr(letter + 1));
    if (!rank || *rank < 0 || !number) return std::nullopt;
    return EventId{*rank, Family{text[letter]}, *number};
  }
};

inline std::string_view kind_of(const Name& name) {
  return name.kind == SpanKind::kRange ? "range" : "operator";
}
inline std::string_view kind_of(const CudaCall& call) {
  return call.kind == CallKind::kOverhead ? "overhead" : "call";
}
inline std::string_view kind_of(const DeviceEvent& event) {
  return std::array{"kernel", "copy", "memset", "sync"}.at(static_cast<size_t>(event.kind));
}

// An event is a device event if `device` is set, a CUDA call if `call` is set, or else the span at `place`.
struct Event {
  const ProcessSelection* part = nullptr;
  EventId id;
  const PlacedEvent* device = nullptr;
  const PlacedCall* call = nullptr;
  SpanPlace place;

  [[nodiscard]] const Span* span() const {
    return device == nullptr && call == nullptr ? &part->process().span(place) : nullptr;
  }
  [[nodiscard]] NameIndex name() const {
    return device != nullptr ? device->event->name : call != nullptr ? call->call->name : span()->name;
  }
  [[nodiscard]] Interval time() const {
    return device != nullptr ? Interval(*device->event)
           : call != nullptr ? Interval(*call->call)
                             : Interval(*span());
  }
  [[nodiscard]] std::string_view kind(const Names& names) const {
    return device != nullptr ? kind_of(*device->event)
           : call != nullptr ? kind_of(*call->call)
                             : kind_of(names[name()]);
  }
  [[nodiscard]] bool is_selected() const {
    return device != nullptr ? part->holds(*device)
           : call != nullptr ? part->holds(*call)
                             : part->holds(place);
  }
  [[nodiscard]] bool is_kernel() const {
    return device != nullptr && device->event->kind == DeviceEventKind::kKernel;
  }
  [[nodiscard]] std::string shown_name(const Names& names, bool short_names) const {
    return short_names && is_kernel() ? short_kernel_name(names[name()].text) : names[name()].text;
  }
};

// Visits every event of the family in id order, including the events that the selection excludes.
template <typename Visit>
void each_event(const Selection& selection, Family family, Visit visit) {
  uint64_t number = 0;
  for (const ProcessSelection& part : selection.processes) {
    const auto next = [&] { return EventId{selection.profile.rank, family, ++number}; };
    if (family == Family::kDevice) {
      for (const PlacedEvent& placed : part.source().events()) visit(Event{&part, next(), &placed});
    } else if (family == Family::kCall) {
      for (const PlacedCall& placed : part.source().calls()) visit(Event{&part, next(), nullptr, &placed});
    } else {
      for (uint32_t track = 0; track < part.process().tracks.size(); ++track) {
        for (uint32_t span = 0; span < part.process().tracks[track].spans.size(); ++span)
          visit(Event{&part, next(), nullptr, nullptr, {track, span}});
      }
    }
  }
}

inline EventId id_of(const Selection& selection, const ProcessSelection& part, const PlacedCall& call) {
  auto before = static_cast<uint64_t>(&call - part.source().calls().data());
  for (const ProcessSelection* other = selection.processes.data(); other != &part; ++other)
    before += other->source().calls().size();
  return {selection.profile.rank, Family::kCall, before + 1};
}

inline EventId id_of(const Selection& selection, const ProcessSelection& part, SpanPlace place) {
  uint64_t before = place.span;
  for (const ProcessSelection* other = selection.processes.data(); other <= &part; ++other) {
    const std::vector<Track>& tracks = other->process().tracks;
    for (size_t i = 0; i < (other == &part ? place.track : tracks.size()); ++i)
      before += tracks[i].spans.size();
  }
  return {selection.profile.rank, Family::kSpan, before + 1};
}

// Whether `text` occurs in a name or in its short kernel name. Case is ignored, and * matches any text.
inline bool occurs_in_name(std::string_view text, std::string_view name) {
  const std::string pattern = "*" + lower_case(text) + "*";
  return matches_pattern(pattern, lower_case(name)) ||
         matches_pattern(pattern, lower_case(short_kernel_name(name)));
}

}  // namespace torchprof::inspector
