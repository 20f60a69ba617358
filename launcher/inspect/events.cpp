// `torchprof events` lists events in time order, with the ids that `torchprof why` takes.
#include <fmt/format.h>

#include "launcher/events/event.h"
#include "launcher/inspect/commands.h"

namespace torchprof::inspector {
namespace {

constexpr size_t kEventsShown = 50;
constexpr int64_t kUnknown = -1;

enum class Kind : uint8_t { kGpu, kOperator, kCall, kAll };

// A copy of the fields that the table needs, which outlives the rank that the event came from.
struct ListedEvent {
  Interval time;
  EventId id;
  const std::string* name = nullptr;
  std::string_view kind;
  int64_t step = kUnknown;
  int64_t pid = 0;
  int64_t thread_or_stream = kUnknown;
  int32_t device = kUnknown;
  bool unfinished = false;
};

// Orders events by start time. An enclosing event comes before the events inside it.
bool is_earlier(const ListedEvent& a, const ListedEvent& b) {
  return std::tie(a.time.start, b.time.end, a.id.rank, b.id.family, a.id.number) <
         std::tie(b.time.start, a.time.end, b.id.rank, a.id.family, b.id.number);
}

// Keeps the earliest events, up to the limit, and counts the others.
class EventList {
 public:
  EventList(const InspectOptions& options, Kind kind, size_t limit)
      : options_(options), kind_(kind), limit_(limit) {}

  void add(const Selection& selection) {
    if (kind_ == Kind::kGpu || kind_ == Kind::kAll) add(selection, Family::kDevice);
    if (kind_ == Kind::kOperator || kind_ == Kind::kAll) add(selection, Family::kSpan);
    if (kind_ == Kind::kCall || kind_ == Kind::kAll) add(selection, Family::kCall);
  }
  [[nodiscard]] size_t count() const { return count_; }
  [[nodiscard]] const Candidates& unmatched() const { return unmatched_; }

  Table table(Nanos started, bool several_ranks) {
    keep_earliest();
    const auto row = [this, started](size_t i) -> Row {
      const ListedEvent& event = kept_[i];
      const bool on_device = event.id.family == Family::kDevice;
      const int64_t where = event.thread_or_stream;
      return {event.id.text(),
              int64_t{event.id.rank},
              cell_if(event.step != kUnknown, event.step),
              Instant{event.time.start - started},
              cell_if(!event.unfinished, event.time.length()),
              std::string(event.kind),
              event.pid,
              cell_if(!on_device, where),
              cell_if(event.device >= 0, int64_t{event.device}),
              cell_if(on_device && where >= 0, where),
              *event.name};
    };
    return {.key = "events",
            .columns = {{"id", "id"},
                        {"rank", several_ranks ? "rank" : ""},
                        {"step", "step"},
                        {"start_us", "start"},
                        {"dur_us", "time"},
                        {"kind", "kind"},
                        {"pid", ""},
                        {"tid", "thread"},
                        {"device", "device"},
                        {"stream", "stream"},
                        {"name", "name"}},
            .size = kept_.size(),
            .row = row,
            .omitted = count_ - kept_.size()};
  }

 private:
  struct CachedName {
    const std::string* shown = nullptr;
    Nanos* unmatched = nullptr;  // the name's entry in unmatched_; null if --name matches
  };

  void add(const Selection& selection, Family family) {
    const Names& names = selection.profile.names;
    const std::vector<const Step*> steps = steps_in_time_order(selection.profile.loop);
    PerName<CachedName> cache(names);
    each_event(selection, family, [&](const Event& event) {
      if (kind_ == Kind::kGpu && !event.device->is_work()) return;
      if (!event.is_selected()) return;
      const Span* span = event.span();
      if (span != nullptr && !options_.steps.empty() && !event.part->holds_start(*span)) return;
      CachedName& name = cache[event.name()];
      if (name.shown == nullptr) {
        name.shown = &*names_.insert(event.shown_name(names, options_.short_names)).first;
        if (!occurs_in_name(options_.name, names[event.name()].text))
          name.unmatched = &unmatched_[event.shown_name(names, true)];
      }
      if (name.unmatched != nullptr) {
        *name.unmatched += event.time().length();
        return;
      }
      ListedEvent listed{event.time(), event.id, name.shown, event.kind(names)};
      listed.pid = event.part->process().pid;
      locate(event, steps, listed);
      keep(listed);
    });
  }

  static void locate(const Event& event, const std::vector<const Step*>& steps, ListedEvent& listed) {
    if (const PlacedEvent* placed = event.device) {
      if (placed->step != nullptr) listed.step = placed->step->index;
      listed.device = placed->event->device;
      listed.thread_or_stream = placed->event->stream;
      return;
    }
    if (const Step* step = step_at(steps, listed.time.start)) listed.step = step->index;
    listed.thread_or_stream =
        event.call != nullptr ? event.call->call->tid : event.part->process().tracks[event.place.track].tid;
    listed.unfinished = event.call == nullptr && event.span()->unfinished;
  }

  void keep(const ListedEvent& listed) {
    ++count_;
    if (cutoff_ && is_earlier(*cutoff_, listed)) return;
    kept_.push_back(listed);
    if (kept_.size() / 2 > limit_) keep_earliest();
  }

  void keep_earliest() {
    std::ranges::sort(kept_, is_earlier);
    if (kept_.size() <= limit_) return;
    kept_.resize(limit_);
    cutoff_ = kept_.back();
  }

  const InspectOptions& options_;
  Kind kind_;
  size_t limit_;
  size_t count_ = 0;
  std::vector<ListedEvent> kept_;
  std::optional<ListedEvent> cutoff_;  // later events are known to be beyond the limit
  std::set<std::string> names_;
  Candidates unmatched_;  // the names that --name excluded
};

}  // namespace

void events(const InspectOptions& options, Query& query, Output& output) {
  const bool by_default = options.kind.empty();
  const Kind kind =
      by_default ? Kind::kGpu : Kind(choose("--kind", options.kind, {"gpu", "op", "call", "all"}));
  EventList requested(options, kind, output.limit(kEventsShown));
  EventList operators(options, Kind::kOperator, output.limit(kEventsShown));  // the fallback without --kind
  std::set<std::string_view> kinds;
  query.each_rank([&](const Selection& selection) {
    requested.add(selection);
    if (requested.count() > 0) return;
    if (by_default) operators.add(selection);
    for (const auto& [family, word] : {std::pair(Family::kDevice, "gpu"), std::pair(Family::kSpan, "op"),
                                       std::pair(Family::kCall, "call")}) {
      each_event(selection, family, [&, word = word](const Event& event) {
        if (event.is_selected() && (event.device == nullptr || event.device->is_work())) kinds.insert(word);
      });
    }
  });
  if (requested.count() == 0 && operators.count() == 0) {
    Candidates names = requested.unmatched();
    names.insert(operators.unmatched().begin(), operators.unmatched().end());
    const std::string no_events = "in " + query.scope() + ", no events ";
    if (!names.empty())
      throw NoMatch(no_events + "match --name '" + options.name + "'; the names are:", names);
    const std::string hint = kinds.empty() ? "" : fmt::format("; try --kind {}", fmt::join(kinds, ", "));
    throw NoMatch(no_events + "of this kind were recorded" + hint);
  }
  const Kind shown = requested.count() > 0 ? kind : Kind::kOperator;
  Table table =
      (requested.count() > 0 ? requested : operators).table(query.started(), query.has_several_ranks());
  constexpr std::array kTitles = {"GPU work", "Operators and ranges", "CUDA calls", "Events"};
  table.title = fmt::format("{}, in {}", kTitles.at(static_cast<size_t>(shown)), query.scope());
  output.write({table});
}

}  // namespace torchprof::inspector
