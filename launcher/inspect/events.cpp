#include <fmt/format.h>

#include "launcher/inspect/commands.h"
#include "launcher/inspect/event.h"

namespace torchprof::inspector {
namespace {

constexpr size_t kEventsShown = 50;
constexpr int64_t kUnknown = -1;

enum class Kind : uint8_t { kGpu, kOperator, kCall, kAll };

// What is kept of an event after its rank has gone.
struct Listed {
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

// What holds another comes before it.
bool is_earlier(const Listed& a, const Listed& b) {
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
  [[nodiscard]] const Candidates& passed_over() const { return passed_over_; }

  Table table(Nanos started, bool several_ranks) {
    keep_earliest();
    const auto row = [this, started](size_t i) -> Row {
      const Listed& event = kept_[i];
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
  struct KnownName {
    const std::string* shown = nullptr;
    Nanos* passed_over = nullptr;  // null if --name matches it
  };

  void add(const Selection& selection, Family family) {
    const Names& names = selection.profile.names;
    const std::vector<const Step*> steps = steps_in_time_order(selection.profile.loop);
    PerName<KnownName> known(names);
    each_event(selection, family, [&](const Event& event) {
      if (kind_ == Kind::kGpu && !event.device->is_work()) return;
      if (!event.is_selected()) return;
      const Span* span = event.span();
      if (span != nullptr && !options_.steps.empty() && !event.part->holds_start(*span)) return;
      KnownName& name = known[event.name()];
      if (name.shown == nullptr) {
        name.shown = &*names_.insert(event.shown_name(names, options_.short_names)).first;
        if (!is_part_of(options_.name, names[event.name()].text))
          name.passed_over = &passed_over_[event.shown_name(names, true)];
      }
      if (name.passed_over != nullptr) {
        *name.passed_over += event.time().length();
        return;
      }
      Listed listed{event.time(),      event.id, name.shown,
                    event.kind(names), kUnknown, event.part->process().pid};
      locate(event, steps, listed);
      keep(listed);
    });
  }

  static void locate(const Event& event, const std::vector<const Step*>& steps, Listed& listed) {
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

  void keep(const Listed& listed) {
    ++count_;
    if (latest_wanted_ && is_earlier(*latest_wanted_, listed)) return;
    kept_.push_back(listed);
    if (kept_.size() / 2 > limit_) keep_earliest();
  }

  void keep_earliest() {
    std::ranges::sort(kept_, is_earlier);
    if (kept_.size() <= limit_) return;
    kept_.resize(limit_);
    latest_wanted_ = kept_.back();
  }

  const InspectOptions& options_;
  Kind kind_;
  size_t limit_;
  size_t count_ = 0;
  std::vector<Listed> kept_;
  std::optional<Listed> latest_wanted_;
  std::set<std::string> names_;
  Candidates passed_over_;
};

}  // namespace

void events(const InspectOptions& options, Inquiry& inquiry, Output& output) {
  const bool by_default = options.kind.empty();
  Kind kind = by_default ? Kind::kGpu : Kind(choose("--kind", options.kind, {"gpu", "op", "call", "all"}));
  EventList asked(options, kind, output.limit(kEventsShown));
  EventList operators(options, Kind::kOperator, output.limit(kEventsShown));
  std::set<std::string_view> kinds;
  inquiry.each_rank([&](const Selection& selection) {
    asked.add(selection);
    if (asked.count() > 0) return;
    if (by_default) operators.add(selection);
    for (const auto& [family, word] : {std::pair(Family::kDevice, "gpu"), std::pair(Family::kSpan, "op"),
                                       std::pair(Family::kCall, "call")}) {
      each_event(selection, family, [&, word = word](const Event& event) {
        if (event.is_selected() && (event.device == nullptr || event.device->is_work())) kinds.insert(word);
      });
    }
  });
  if (asked.count() == 0 && operators.count() == 0) {
    Candidates names = asked.passed_over();
    names.insert(operators.passed_over().begin(), operators.passed_over().end());
    if (!names.empty())
      throw NoMatch(
          fmt::format("in {}, no event has '{}' in its name; there are:", inquiry.scope(), options.name),
          names);
    throw NoMatch(fmt::format("in {}, no such events were recorded{}{}", inquiry.scope(),
                              kinds.empty() ? "" : "; there are some for --kind ", fmt::join(kinds, ", ")));
  }
  if (asked.count() == 0) kind = Kind::kOperator;
  Table table = (asked.count() > 0 ? asked : operators).table(inquiry.started(), inquiry.has_several_ranks());
  constexpr std::array kTitles = {"GPU work", "Operators and ranges", "CUDA calls", "Events"};
  table.title = fmt::format("{}, in {}", kTitles.at(static_cast<size_t>(kind)), inquiry.scope());
  output.write({table});
}

}  // namespace torchprof::inspector
