#include "launcher/inspect/tallies.h"

#include <fmt/format.h>

#include <unordered_map>

#include "launcher/inspect/event.h"

namespace torchprof::inspector {
namespace {

constexpr size_t kMaxTensorsShown = 4;  // of a list

// One rank's rows, each found by a number, so that a label is spelt out only once.
template <typename Entry>
class Rows {
 public:
  template <typename MakeLabel>
  Entry& find(uint64_t key, MakeLabel make_label) {
    Entry*& entry = by_key_[key];
    if (entry == nullptr) entry = &by_label_[make_label()];
    return *entry;
  }
  std::map<Label, Entry>& all() { return by_label_; }

 private:
  std::unordered_map<uint64_t, Entry*> by_key_;
  std::map<Label, Entry> by_label_;
};

template <typename Visit>
void each_piece_of_work(const ProcessSelection& part, Visit visit) {
  for (const PlacedEvent& placed : part.source().events()) {
    if (placed.is_work() && part.holds(placed)) visit(placed);
  }
}

void add_device_work(const Selection& selection, Tallies& tallies) {
  Rows<Figures> rows;
  for (const ProcessSelection& part : selection.processes) {
    each_piece_of_work(part, [&](const PlacedEvent& placed) {
      const DeviceEvent& event = *placed.event;
      if ((event.kind == DeviceEventKind::kKernel) != (tallies.grouping == Grouping::kKernel)) return;
      const Nanos length = event.length();
      const Figures one{.count = 1, .total = length, .self = length, .shortest = length, .longest = length};
      rows.find(static_cast<uint64_t>(event.name), [&] {
        const Event whole{.device = &placed};
        return Label{whole.shown_name(selection.profile.names, tallies.short_names), kind_of(event)};
      }) += one;
      tallies.whole += one;
    });
  }
  for (const auto& [label, figures] : rows.all()) tallies.rows[label] += figures;
}

class OperatorTally {
 public:
  OperatorTally(const Selection& selection, Tallies& tallies)
      : profile_(selection.profile), tallies_(tallies), by_shape_(tallies.grouping == Grouping::kShape) {}

  void add_spans(const ProcessSelection& part) {
    std::map<int64_t, IntervalSet> busy;  // by thread, since its lanes share its time
    for (uint32_t track = 0; track < part.process().tracks.size(); ++track)
      add_track(part, track, busy[part.process().tracks[track].tid]);
    for (auto& [tid, time] : busy)
      tallies_.whole.total += total_length(intersect(unite(std::move(time)), part.time()));
  }

  void add_work(const ProcessSelection& part, const PlacedEvent& placed) {
    const Nanos length = placed.event->length();
    const auto include_in = [&](Entry* entry) {
      if (entry != nullptr && std::exchange(entry->latest, &placed) != &placed)
        entry->figures.device_total += length;
    };
    Entry* owner = nullptr;
    if (placed.event->captured_operator) {
      owner = find(*placed.event->captured_operator, InputsIndex::kNone);
    } else if (placed.launch != nullptr && placed.launch->owner) {
      owner = find(part.process().span(*placed.launch->owner));
    }
    if (owner == nullptr)
      owner = &rows_.find(UINT64_MAX, [] { return Label{"(outside any operator)", "other"}; });
    owner->figures.device += length;
    include_in(owner);
    if (placed.launch == nullptr) return;
    for (const SpanPlace place : part.source().enclosing(*placed.launch)) {
      if (part.holds(place)) include_in(find(part.process().span(place)));
    }
  }

  void finish() {
    for (auto& [label, entry] : rows_.all()) {
      Figures& figures = entry.figures;
      if (figures.count == 0) figures.count = entry.begun_earlier;
      tallies_.rows[label] += figures;
      tallies_.whole += {.count = figures.count,
                         .self = figures.self,
                         .device = figures.device,
                         .device_total = figures.device};
      tallies_.has_detail |= !label.detail.empty();
    }
  }

 private:
  struct Entry {
    Figures figures;
    int64_t begun_earlier = 0;
    uint32_t depth = 0;                   // so that a call inside another of the same row adds no time
    const PlacedEvent* latest = nullptr;  // and likewise no device time
  };

  Entry* find(const Span& span) { return find(span.name, span.inputs); }
  Entry* find(NameIndex index, InputsIndex inputs) {
    const Name& name = profile_.names[index];
    if (by_shape_ && name.kind != SpanKind::kOperator) return nullptr;
    if (!by_shape_) inputs = InputsIndex::kNone;
    return &rows_.find(static_cast<uint64_t>(index) << 32 | static_cast<uint32_t>(inputs), [&] {
      return Label{name.text, kind_of(name), describe_inputs(profile_.inputs[inputs])};
    });
  }

  void add_track(const ProcessSelection& part, uint32_t track, IntervalSet& busy) {
    const std::vector<Span>& spans = part.process().tracks[track].spans;
    std::vector<std::pair<uint32_t, Entry*>> open;
    const auto leave_until = [&](uint32_t parent) {
      for (; !open.empty() && open.back().first != parent; open.pop_back()) {
        if (open.back().second != nullptr) --open.back().second->depth;
      }
    };
    for (uint32_t i = 0; i < spans.size(); ++i) {
      const Span& span = spans[i];
      leave_until(span.parent);
      Entry* parent = open.empty() ? nullptr : open.back().second;
      const bool held = part.holds(SpanPlace{track, i});
      Entry* entry = open.emplace_back(i, held ? find(span) : nullptr).second;
      if (!held) continue;
      const Nanos length = part.length(span);
      if (parent != nullptr) parent->figures.self -= length;
      if (entry == nullptr) continue;
      ++(part.begins(span) ? entry->figures.count : entry->begun_earlier);
      entry->figures.self += length;
      if (entry->depth++ == 0) entry->figures.total += length;
      if (parent == nullptr) busy.push_back(span);
    }
    leave_until(kNoParent);
  }

  const Profile& profile_;
  Tallies& tallies_;
  bool by_shape_;
  Rows<Entry> rows_;
};

void add_operators(const Selection& selection, Tallies& tallies) {
  OperatorTally tally(selection, tallies);
  for (const ProcessSelection& part : selection.processes) {
    tally.add_spans(part);
    each_piece_of_work(part, [&](const PlacedEvent& placed) { tally.add_work(part, placed); });
  }
  tally.finish();
}

// By the index of the user's frame or of the module; 0 is neither. Each instant is in one.
using Sites = std::unordered_map<uint32_t, Figures>;

void charge_sites(const Profile& profile, const ProcessSelection& part, Grouping grouping, Sites& sites) {
  struct Blame {
    uint32_t site = 0;  // of the nearest outermost operator that is the span or holds it
    bool backward = false;
    bool charged = false;  // its time is in that site already
  };
  const auto charge = [&](const Blame& blame, int64_t calls, Nanos time) {
    sites[blame.site] += blame.backward ? Figures{.backward_count = calls, .total = time, .backward = time}
                                        : Figures{.count = calls, .total = time};
  };
  std::vector<std::vector<Blame>> blames;
  for (uint32_t t = 0; t < part.process().tracks.size(); ++t) {
    const Track& track = part.process().tracks[t];
    std::vector<Blame>& own = blames.emplace_back(track.spans.size());
    for (uint32_t i = 0; i < track.spans.size(); ++i) {
      const Span& span = track.spans[i];
      const Origin& origin = part.source().origin({t, i});
      const Blame around = span.parent == kNoParent ? Blame() : own[span.parent];
      own[i] = around;
      if (origin.outermost) {
        own[i] = {grouping == Grouping::kLine
                      ? static_cast<uint32_t>(profile.stacks.users_frame(origin.stack))
                      : static_cast<uint32_t>(origin.module),
                  origin.backward};
      }
      // A window may lie inside an outermost operator. Then its own outermost operators stand for that one.
      if (own[i].charged || profile.names[span.name].kind != SpanKind::kOperator ||
          !part.holds(SpanPlace{t, i}))
        continue;
      own[i].charged = true;
      // An operator in a side lane shares its time with those that the thread ran meanwhile.
      const Nanos length = track.lane == 0 ? part.length(span) : Nanos();
      charge(own[i], part.begins(span) ? 1 : 0, length);
      if (around.charged) charge(around, 0, -length);
    }
  }
  each_piece_of_work(part, [&](const PlacedEvent& placed) {
    const std::optional<SpanPlace> owner = placed.launch != nullptr ? placed.launch->owner : std::nullopt;
    sites[owner ? blames[owner->track][owner->span].site : 0].device += placed.event->length();
  });
}

void add_line(const Frame& frame, const Figures& figures, Tallies& tallies) {
  // A lambda or a comprehension is part of its line. Only where the line is unknown do functions tell apart.
  const Label label{describe_line(frame), "line", frame.line == 0 ? frame.function : "", frame.file,
                    frame.line};
  tallies.rows[label] += figures;
  std::string& function = tallies.functions[label];
  if (function.empty() || function.starts_with('<')) function = frame.function;
}

void add_module(const Stacks& stacks, ModuleIndex index, Figures figures, Tallies& tallies) {
  for (; index != ModuleIndex::kNone; index = stacks[index].parent) {
    const Module& module = stacks[index];
    tallies.rows[{describe_module(module), "module", module.type, module.path}] += figures;
    figures.self = {};
  }
}

void add_code(const Selection& selection, Tallies& tallies) {
  const Profile& profile = selection.profile;
  const bool by_line = tallies.grouping == Grouping::kLine;
  const bool has_links =
      std::ranges::any_of(profile.processes, [](const Process& process) { return !process.links.empty(); });
  Sites sites;
  for (const ProcessSelection& part : selection.processes)
    charge_sites(profile, part, tallies.grouping, sites);
  for (auto& [site, figures] : sites) {
    figures.self = figures.total;
    tallies.whole += figures;
    tallies.has_detail |= site != 0;
    if (figures.backward_count > 0 && !has_links) tallies.backward_known = false;
    if (site == 0) {
      tallies.rows[{by_line ? "(no line of yours)" : "(outside any module)", "other"}] += figures;
    } else if (by_line) {
      add_line(profile.stacks[FrameIndex{site}], figures, tallies);
    } else {
      add_module(profile.stacks, ModuleIndex{site}, figures, tallies);
    }
  }
}

std::string describe_tensor(const TensorShape& tensor) {
  const std::string_view dtype =
      std::string_view(tensor.dtype).substr(tensor.dtype.starts_with("c10::") ? 5 : 0);
  return fmt::format("[{}]{}{}", fmt::join(tensor.sizes, ", "), dtype.empty() ? "" : " ", dtype);
}

}  // namespace

Figures& Figures::operator+=(const Figures& other) {
  count += other.count;
  backward_count += other.backward_count;
  total += other.total;
  backward += other.backward;
  self += other.self;
  device += other.device;
  device_total += other.device_total;
  shortest = std::min(shortest, other.shortest);
  longest = std::max(longest, other.longest);
  return *this;
}

void Tallies::add(const Selection& selection) {
  has_gpu_data |= selection.has_gpu_data;
  if (grouping == Grouping::kKernel || grouping == Grouping::kTransfer)
    return add_device_work(selection, *this);
  if (grouping == Grouping::kOperator || grouping == Grouping::kShape) return add_operators(selection, *this);
  add_code(selection, *this);
}

std::string describe_inputs(const Inputs& inputs) {
  std::vector<std::string> parts;
  for (const Input& input : inputs) {
    std::vector<std::string> tensors;
    for (size_t i = 0; i < std::min(input.tensors.size(), kMaxTensorsShown); ++i)
      tensors.push_back(describe_tensor(input.tensors[i]));
    if (input.tensors.size() > kMaxTensorsShown)
      tensors.push_back(fmt::format("{} more", input.tensors.size() - kMaxTensorsShown));
    if (input.kind == Input::Kind::kTensorList) {
      parts.push_back(tensors.empty() ? "(...)" : fmt::format("({})", fmt::join(tensors, ", ")));
    } else if (!tensors.empty()) {
      parts.push_back(tensors.front());
    }
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string describe_module(const Module& module) {
  return module.path.empty() ? module.model : module.model + "." + module.path;
}

std::string describe_line(const Frame& frame) {
  return frame.line > 0 ? fmt::format("{}:{}", frame.file, frame.line) : frame.file;
}

}  // namespace torchprof::inspector
