// `torchprof why` finds events by id or by name, groups them by their chain of causes, and prints the chains.
#include <fmt/format.h>

#include "launcher/cli/messages.h"
#include "launcher/inspect/chain.h"
#include "launcher/inspect/commands.h"
#include "report/io/readable.h"

namespace torchprof::inspector {
namespace {

constexpr size_t kChainsShown = 3;
// Host and device times cannot be summed, so a name selects events from only the first family that has it.
constexpr std::array kFamilies = {Family::kDevice, Family::kSpan, Family::kCall};

// The events that have the same chain.
struct Group {
  int64_t count = 0;
  Nanos total{};
  Nanos longest = Nanos::min();
  std::vector<LinkInstance> instances;  // from the group's longest event
};

struct ChainGroups {
  std::map<std::vector<Link>, Group> groups;
  int64_t count = 0;
  Nanos total{};  // a span nested in another matching span adds no time
};

// Groups the wanted events by key first, so that a full chain is built only once for each group.
template <typename Wanted>
void add_events(const Selection& selection, Family family, bool short_names, Wanted is_wanted,
                ChainGroups& result) {
  struct KeyGroup {
    Group group;
    Event longest;
  };
  std::map<const ProcessSelection*, ChainFinder> finders;
  std::map<std::pair<const ProcessSelection*, std::vector<uint32_t>>, KeyGroup> by_key;
  std::map<std::pair<const ProcessSelection*, uint32_t>, Nanos> counted_until;  // by track
  each_event(selection, family, [&](const Event& event) {
    if (!is_wanted(event) || !event.is_selected()) return;
    const Span* span = event.span();
    const Nanos length = span != nullptr ? event.part->length(*span) : event.time().length();
    const ChainFinder& finder = finders.try_emplace(event.part, selection, *event.part).first->second;
    auto& [group, longest] = by_key[{event.part, finder.key(event)}];
    ++group.count;
    group.total += length;
    if (length > group.longest) std::tie(group.longest, longest) = std::pair(length, event);
    ++result.count;
    if (span != nullptr) {
      Nanos& until = counted_until.try_emplace({event.part, event.place.track}, Nanos::min()).first->second;
      if (span->end <= until) return;
      until = span->end;
    }
    result.total += length;
  });
  for (const auto& [key, keyed] : by_key) {
    Chain chain = finders.at(key.first).describe(keyed.longest, short_names);
    Group& group = result.groups[std::move(chain.links)];
    group.count += keyed.group.count;
    group.total += keyed.group.total;
    if (keyed.group.longest <= group.longest) continue;
    group.longest = keyed.group.longest;
    group.instances = std::move(chain.instances);
  }
}

// Finds events by name. An exact match takes priority over substrings, so aten::add excludes aten::addmm.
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
    const std::string& wanted = options_.name;
    if (mark([&](const std::string& name) { return name == wanted || short_kernel_name(name) == wanted; })) {
      if (!std::exchange(has_exact_match_, true)) results_ = {};
    } else if (!has_exact_match_) {
      mark([&](const std::string& name) { return occurs_in_name(wanted, name); });
    }
    for (size_t i = 0; i < kFamilies.size(); ++i) {
      const auto is_match = [&](const Event& event) { return matches[event.name()] != 0; };
      add_events(selection, kFamilies[i], options_.short_names, is_match, results_[i]);
      if (results_[i].count > 0) return;
    }
    collect_candidates(selection);
  }

  ChainGroups take(const Query& query) {
    for (ChainGroups& result : results_) {
      if (result.count > 0) return std::move(result);
    }
    throw NoMatch(fmt::format("in {}, no event is named '{}'{}", query.scope(), options_.name,
                              candidates_.empty() ? "" : "; the names are:"),
                  candidates_);
  }

 private:
  void collect_candidates(const Selection& selection) {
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
  bool has_exact_match_ = false;
  std::array<ChainGroups, kFamilies.size()> results_;
  Candidates candidates_;
};

ChainGroups find_by_id(const EventId& id, const InspectOptions& options, Query& query) {
  if (!query.narrow_to_rank(id.rank))
    throw UsageError(fmt::format("event {} is in rank {}, which --rank excludes", options.name, id.rank));
  ChainGroups result;
  uint64_t count = 0;
  std::vector<std::string> ids;
  query.each_rank([&](const Selection& selection) {
    const auto has_id = [&](const Event& event) { return event.id.number == id.number; };
    add_events(selection, id.family, options.short_names, has_id, result);
    if (result.count > 0) return;
    for (const Family family : kFamilies) {
      EventId last;
      each_event(selection, family, [&](const Event& event) { last = event.id; });
      if (family == id.family) count = last.number;
      if (last.number > 0) ids.push_back(EventId{id.rank, family, 1}.text() + " to " + last.text());
    }
  });
  if (result.count > 0) return result;
  if (id.number >= 1 && id.number <= count)
    throw NoMatch(
        fmt::format("event {} is not in {}; use `torchprof events` with the same filters to find an id",
                    options.name, query.scope()));
  throw NoMatch(fmt::format("there is no event {}; rank {} has {}", options.name, id.rank,
                            ids.empty() ? "none" : fmt::format("{}", fmt::join(ids, ", "))));
}

ChainGroups find_chains(const InspectOptions& options, Query& query) {
  if (trim(options.name).empty()) throw UsageError("`why` needs a name, or an id from `torchprof events`");
  if (const std::optional<EventId> id = EventId::parse(options.name)) return find_by_id(*id, options, query);
  NameSearch search(options);
  query.each_rank([&](const Selection& selection) { search.add(selection); });
  return search.take(query);
}

using Entry = std::pair<const std::vector<Link>, Group>;

constexpr auto kChainColumns =
    std::to_array<Column>({{"chain"}, {"count"}, {"total_us"}, {"mean_us"}, {"longest_id"}});
constexpr auto kLinkColumns = std::to_array<Column>(
    {{"role"}, {"id"}, {"dur_us"}, {"name"}, {"detail"}, {"file"}, {"line"}, {"yours"}});

Row chain_row(size_t position, const Group& group) {
  return {static_cast<int64_t>(position + 1), group.count, group.total, group.total / group.count,
          group.instances.front().id};
}

// Ids, durations and shapes differ between a group's events, so they are shown only for a group of one.
LinkInstance instance_of(const Entry& entry, size_t link) {
  const auto& [links, group] = entry;
  return group.count == 1 ? group.instances[link]
                          : LinkInstance{.name = links[link].name, .detail = links[link].detail};
}

Row link_row(const Entry& entry, size_t position) {
  const Link& link = entry.first[position];
  const LinkInstance instance = instance_of(entry, position);
  return {std::string(link.role),
          cell_if(!instance.id.empty(), instance.id),
          instance.length ? Cell(*instance.length) : Cell(),
          instance.name,
          cell_if(!instance.detail.empty(), instance.detail),
          cell_if(!link.file.empty(), link.file),
          cell_if(link.line > 0, int64_t{link.line}),
          cell_if(link.role == "frame", link.is_user_code)};
}

// Prints one chain as text. Library frames are omitted after the innermost frame of the user's code.
void write_chain(const Entry& entry, Output& output) {
  std::vector<Row> rows;
  bool past_user_code = false;
  for (size_t i = 0; i < entry.first.size(); ++i) {
    const Link& link = entry.first[i];
    if (past_user_code && !link.is_user_code) continue;
    past_user_code |= link.is_user_code;
    const LinkInstance instance = instance_of(entry, i);
    const bool single = entry.second.count == 1;
    rows.push_back({std::string(link.is_user_code ? "your line" : link.role), cell_if(single, instance.id),
                    cell_if(single, instance.length ? readable_time(*instance.length) : ""),
                    instance.detail.empty() ? instance.name : instance.name + "  " + instance.detail});
  }
  Table table{.columns = {{"", "role"}, {"", "id"}, {"", "time"}, {"", "name"}}};
  table.set_rows(std::move(rows));
  output.write_aligned(table, false);
}

void write_text(const ChainGroups& result, const std::vector<const Entry*>& shown, const std::string& scope,
                Output& output) {
  if (result.count == 1) return write_chain(*shown.front(), output);
  const size_t chains = result.groups.size();
  output.write_line(fmt::format("In {}, {} calls took {}, through {} call chain{}.", scope, result.count,
                                readable_time(result.total), chains, chains == 1 ? "" : "s"));
  for (const Entry* entry : shown) {
    const Group& group = entry->second;
    output.write_line("");
    const std::string total = readable_time(group.total);
    const std::string several =
        fmt::format("{} calls, {} in total, {} on average; the longest is {}", group.count, total,
                    readable_time(group.total / group.count), group.instances.front().id);
    output.write_line(group.count == 1 ? "1 call, " + total : several);
    write_chain(*entry, output);
  }
  if (shown.size() == chains) return;
  output.write_line("");
  output.write_line(fmt::format("... and {} more; --limit 0 shows all", chains - shown.size()));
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
  table.set_rows(std::move(rows));
  output.write({table});
}

void write_json(const ChainGroups& result, const std::vector<const Entry*>& shown, Output& output) {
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
                               result.groups.size() - shown.size(),
                               json_members({{"count"}, {"total_us"}}, {result.count, result.total})));
}

}  // namespace

void why(const InspectOptions& options, Query& query, Output& output) {
  const ChainGroups result = find_chains(options, query);
  std::vector<const Entry*> shown;
  for (const Entry& entry : result.groups) shown.push_back(&entry);
  std::ranges::stable_sort(shown, std::greater(), [](const Entry* entry) { return entry->second.total; });
  shown.resize(std::min(shown.size(), output.limit(kChainsShown)));
  if (output.format() == Format::kCsv) return write_csv(shown, output);
  if (output.format() == Format::kJson) return write_json(result, shown, output);
  write_text(result, shown, query.scope(), output);
}

}  // namespace torchprof::inspector
