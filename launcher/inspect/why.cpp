#include <fmt/format.h>

#include "launcher/cli/messages.h"
#include "launcher/inspect/chain.h"
#include "launcher/inspect/commands.h"
#include "report/io/readable.h"

namespace torchprof::inspector {
namespace {

constexpr size_t kAnswersShown = 3;
// Host and device times do not add up, so a name means the events of only the first of these that has it.
constexpr std::array kFamilies = {Family::kDevice, Family::kSpan, Family::kCall};

// The calls that share a chain.
struct Group {
  int64_t count = 0;
  Nanos total{};
  Nanos longest = Nanos::min();
  std::vector<Particulars> particulars;  // of the longest
};

struct Answer {
  std::map<std::vector<Link>, Group> groups;
  int64_t count = 0;
  Nanos total{};  // in which a call inside another counts once
};

template <typename Wanted>
void add_events(const Selection& selection, Family family, bool short_names, Wanted is_wanted,
                Answer& answer) {
  struct Local {
    Group group;
    Event longest;
  };
  std::map<const ProcessSelection*, ChainFinder> finders;
  std::map<std::pair<const ProcessSelection*, std::vector<uint32_t>>, Local> locals;
  std::map<std::pair<const ProcessSelection*, uint32_t>, Nanos> counted_until;  // for each track
  each_event(selection, family, [&](const Event& event) {
    if (!is_wanted(event) || !event.is_selected()) return;
    const Span* span = event.span();
    const Nanos length = span != nullptr ? event.part->length(*span) : event.time().length();
    const ChainFinder& finder = finders.try_emplace(event.part, selection, *event.part).first->second;
    auto& [group, longest] = locals[{event.part, finder.key(event)}];
    ++group.count;
    group.total += length;
    if (length > group.longest) std::tie(group.longest, longest) = std::pair(length, event);
    ++answer.count;
    if (span != nullptr) {
      Nanos& until = counted_until.try_emplace({event.part, event.place.track}, Nanos::min()).first->second;
      if (span->end <= until) return;
      until = span->end;
    }
    answer.total += length;
  });
  for (const auto& [key, local] : locals) {
    Chain chain = finders.at(key.first).describe(local.longest, short_names);
    Group& group = answer.groups[std::move(chain.links)];
    group.count += local.group.count;
    group.total += local.group.total;
    if (local.group.longest <= group.longest) continue;
    group.longest = local.group.longest;
    group.particulars = std::move(chain.particulars);
  }
}

// A whole name wins over part of one, so that aten::add does not mean aten::addmm too.
class NameSearch {
 public:
  explicit NameSearch(const InspectOptions& options) : options_(options) {}

  void add(const Selection& selection) {
    const Names& names = selection.profile.names;
    PerName<char> matches(names);
    const auto mark = [&](auto is_match) {
      bool any = false;
      for (uint32_t i = 0; i < names.size(); ++i) {
        if (!is_match(names[NameIndex{i}].text)) continue;
        matches[NameIndex{i}] = 1;
        any = true;
      }
      return any;
    };
    if (mark([&](const std::string& name) {
          return name == options_.name || short_kernel_name(name) == options_.name;
        })) {
      if (!std::exchange(is_whole_name_, true)) answers_ = {};
    } else if (!is_whole_name_) {
      mark([&](const std::string& name) { return is_part_of(options_.name, name); });
    }
    for (size_t i = 0; i < kFamilies.size(); ++i) {
      add_events(
          selection, kFamilies[i], options_.short_names,
          [&](const Event& event) { return matches[event.name()] != 0; }, answers_[i]);
      if (answers_[i].count > 0) return;
    }
    note_candidates(selection);
  }

  Answer take(const Inquiry& inquiry) {
    for (Answer& answer : answers_) {
      if (answer.count > 0) return std::move(answer);
    }
    throw NoMatch(fmt::format("in {}, nothing is named '{}'{}", inquiry.scope(), options_.name,
                              candidates_.empty() ? "" : "; there are:"),
                  candidates_);
  }

 private:
  void note_candidates(const Selection& selection) {
    PerName<Nanos*> times(selection.profile.names);
    for (const Family family : {Family::kDevice, Family::kSpan}) {
      bool any = false;
      each_event(selection, family, [&](const Event& event) {
        if (!event.is_selected()) return;
        Nanos*& time = times[event.name()];
        if (time == nullptr) time = &candidates_[event.shown_name(selection.profile.names, true)];
        *time += event.time().length();
        any = true;
      });
      if (any) return;
    }
  }

  const InspectOptions& options_;
  bool is_whole_name_ = false;
  std::array<Answer, kFamilies.size()> answers_;
  Candidates candidates_;
};

Answer find_by_id(const EventId& id, const InspectOptions& options, Inquiry& inquiry) {
  if (!inquiry.narrow_to_rank(id.rank))
    throw UsageError(fmt::format("{} is an id of rank {}, which --rank leaves out", options.name, id.rank));
  Answer answer;
  uint64_t count = 0;
  std::vector<std::string> ids;
  inquiry.each_rank([&](const Selection& selection) {
    add_events(
        selection, id.family, options.short_names,
        [&](const Event& event) { return event.id.number == id.number; }, answer);
    if (answer.count > 0) return;
    for (const Family family : kFamilies) {
      EventId last;
      each_event(selection, family, [&](const Event& event) { last = event.id; });
      if (family == id.family) count = last.number;
      if (last.number > 0) ids.push_back(EventId{id.rank, family, 1}.text() + " to " + last.text());
    }
  });
  if (answer.count > 0) return answer;
  if (id.number >= 1 && id.number <= count)
    throw NoMatch(fmt::format("{} is not in {}; `torchprof events` with these filters lists what is",
                              options.name, inquiry.scope()));
  throw NoMatch(fmt::format("there is no event {}; rank {} has {}", options.name, id.rank,
                            ids.empty() ? "none" : fmt::format("{}", fmt::join(ids, ", "))));
}

Answer find(const InspectOptions& options, Inquiry& inquiry) {
  if (trim(options.name).empty()) throw UsageError("give `why` an id from `torchprof events`, or a name");
  if (const std::optional<EventId> id = EventId::parse(options.name))
    return find_by_id(*id, options, inquiry);
  NameSearch search(options);
  inquiry.each_rank([&](const Selection& selection) { search.add(selection); });
  return search.take(inquiry);
}

using Entry = std::pair<const std::vector<Link>, Group>;

constexpr auto kChainColumns =
    std::to_array<Column>({{"chain"}, {"count"}, {"total_us"}, {"mean_us"}, {"longest_id"}});
constexpr auto kLinkColumns = std::to_array<Column>(
    {{"role"}, {"id"}, {"dur_us"}, {"name"}, {"detail"}, {"file"}, {"line"}, {"yours"}});

Row chain_row(size_t position, const Group& group) {
  return {static_cast<int64_t>(position + 1), group.count, group.total, group.total / group.count,
          group.particulars.front().id};
}

// One call's particulars would be wrong for the others.
Particulars particulars_of(const Entry& entry, size_t link) {
  const auto& [links, group] = entry;
  return group.count == 1 ? group.particulars[link]
                          : Particulars{.name = links[link].name, .detail = links[link].detail};
}

Row link_row(const Entry& entry, size_t position) {
  const Link& link = entry.first[position];
  const Particulars own = particulars_of(entry, position);
  return {std::string(link.role),
          cell_if(!own.id.empty(), own.id),
          own.length ? Cell(*own.length) : Cell(),
          own.name,
          cell_if(!own.detail.empty(), own.detail),
          cell_if(!link.file.empty(), link.file),
          cell_if(link.line > 0, int64_t{link.line}),
          cell_if(link.role == "frame", link.users)};
}

// Between and beyond the user's frames, those of libraries are left out.
void write_for_people(const Entry& entry, Output& output) {
  std::vector<Row> rows;
  bool past_users_frame = false;
  for (size_t i = 0; i < entry.first.size(); ++i) {
    const Link& link = entry.first[i];
    if (past_users_frame && !link.users) continue;
    past_users_frame |= link.users;
    const Particulars own = particulars_of(entry, i);
    const bool single = entry.second.count == 1;
    rows.push_back({std::string(link.users ? "your line" : link.role), cell_if(single, own.id),
                    cell_if(single, own.length ? readable_time(*own.length) : ""),
                    own.detail.empty() ? own.name : own.name + "  " + own.detail});
  }
  Table table{.columns = {{"", "role"}, {"", "id"}, {"", "time"}, {"", "name"}}};
  table.hold(std::move(rows));
  output.write_aligned(table, false);
}

void write_text(const Answer& answer, const std::vector<const Entry*>& shown, const std::string& scope,
                Output& output) {
  if (answer.count == 1) return write_for_people(*shown.front(), output);
  output.write_line(fmt::format("{} calls took {}, by {}, in {}", answer.count, readable_time(answer.total),
                                counted(answer.groups.size(), "chain"), scope));
  for (const Entry* entry : shown) {
    const Group& group = entry->second;
    output.write_line("");
    output.write_line(group.count == 1
                          ? "1 call, " + readable_time(group.total)
                          : fmt::format("{} calls, {} in all, {} on average; the longest is {}", group.count,
                                        readable_time(group.total), readable_time(group.total / group.count),
                                        group.particulars.front().id));
    write_for_people(*entry, output);
  }
  if (shown.size() == answer.groups.size()) return;
  output.write_line("");
  output.write_line(fmt::format("... and {} more; --limit 0 shows all", answer.groups.size() - shown.size()));
}

void write_csv(const std::vector<const Entry*>& shown, Output& output) {
  Table table{.columns = {kChainColumns.begin(), kChainColumns.end()}};
  std::ranges::copy(kLinkColumns, std::back_inserter(table.columns));
  std::vector<Row> rows;
  for (size_t i = 0; i < shown.size(); ++i) {
    for (size_t link = 0; link < shown[i]->first.size(); ++link)
      std::ranges::move(link_row(*shown[i], link),
                        std::back_inserter(rows.emplace_back(chain_row(i, shown[i]->second))));
  }
  table.hold(std::move(rows));
  output.write({table});
}

void write_json(const Answer& answer, const std::vector<const Entry*>& shown, Output& output) {
  const std::vector<Column> chain_columns(kChainColumns.begin(), kChainColumns.end());
  const std::vector<Column> link_columns(kLinkColumns.begin(), kLinkColumns.end());
  output.write_raw(R"({"chains": [)");
  for (size_t i = 0; i < shown.size(); ++i) {
    output.write_raw((i == 0 ? "\n {" : ",\n {") +
                     json_members(chain_columns, chain_row(i, shown[i]->second)) + R"(, "links": [)");
    for (size_t link = 0; link < shown[i]->first.size(); ++link)
      output.write_raw((link == 0 ? "\n  {" : ",\n  {") +
                       json_members(link_columns, link_row(*shown[i], link)) + "}");
    output.write_raw("]}");
  }
  output.write_raw(fmt::format("],\n\"omitted_chains\": {},\n\"total\": {{{}}}}}\n",
                               answer.groups.size() - shown.size(),
                               json_members({{"count"}, {"total_us"}}, {answer.count, answer.total})));
}

}  // namespace

void why(const InspectOptions& options, Inquiry& inquiry, Output& output) {
  const Answer answer = find(options, inquiry);
  std::vector<const Entry*> shown;
  shown.reserve(answer.groups.size());
  for (const Entry& entry : answer.groups) shown.push_back(&entry);
  std::ranges::stable_sort(shown, std::greater(), [](const Entry* entry) { return entry->second.total; });
  shown.resize(std::min(shown.size(), output.limit(kAnswersShown)));
  switch (output.format()) {
    case Format::kTable:
      return write_text(answer, shown, inquiry.scope(), output);
    case Format::kCsv:
      return write_csv(shown, output);
    case Format::kJson:
      return write_json(answer, shown, output);
  }
}

}  // namespace torchprof::inspector
