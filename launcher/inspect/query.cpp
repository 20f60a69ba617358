#include "launcher/inspect/query.h"

#include <fmt/format.h>

#include "launcher/cli/messages.h"
#include "launcher/export/export_rows.h"
#include "launcher/runs/open_input.h"
#include "report/attribute/gpu_steps.h"
#include "report/io/readable.h"

namespace torchprof::inspector {
namespace {

constexpr size_t kMaxCandidates = 30;
constexpr size_t kMaxNameWidth = 200;
constexpr size_t kMaxRunsOfNumbers = 30;

RankSet parse_numbers(const std::string& flag, const std::string& text) {
  if (const std::optional<RankSet> set = RankSet::parse(text)) return *set;
  throw UsageError(flag + " takes a number, or a list such as 0,8-15, not '" + text + "'");
}

// "step 3", "ranks 0,8-15"
std::string list_of(std::string_view noun, const std::set<int64_t>& numbers) {
  std::vector<std::string> runs;
  for (auto at = numbers.begin(); at != numbers.end();) {
    const int64_t first = *at;
    int64_t last = first;
    for (++at; at != numbers.end() && *at == last + 1; ++at) ++last;
    runs.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  if (runs.size() > kMaxRunsOfNumbers) {
    runs.erase(runs.begin() + kMaxRunsOfNumbers - 1, runs.end() - 1);
    runs.insert(runs.end() - 1, "...");
  }
  return fmt::format("{}{} {}", noun, numbers.size() == 1 ? "" : "s", fmt::join(runs, ","));
}

}  // namespace

NoMatch::NoMatch(const std::string& message, const Candidates& candidates) : std::runtime_error(message) {
  std::vector<std::pair<Nanos, std::string_view>> order;
  for (const auto& [name, time] : candidates) order.emplace_back(-time, name);
  std::ranges::sort(order);
  for (size_t i = 0; i < std::min(order.size(), kMaxCandidates); ++i)
    suggestions.push_back(readable_name(order[i].second, kMaxNameWidth));
  if (order.size() > kMaxCandidates)
    suggestions.push_back(fmt::format("... and {} more that took less time", order.size() - kMaxCandidates));
}

Query::Query(const InspectOptions& options) : options_(options), ranks_text_(options.ranks) {
  if (!options.ranks.empty()) ranks_ = parse_numbers("--rank", options.ranks);
  if (!options.steps.empty()) steps_ = parse_numbers("--step", options.steps);
}

bool Query::narrow_to_rank(int rank) {
  if (!ranks_.contains(rank)) return false;
  ranks_text_ = std::to_string(rank);
  ranks_ = parse_numbers("--rank", ranks_text_);
  return true;
}

void Query::add_notice(const std::string& notice) {
  if (std::ranges::find(notices_, notice) == notices_.end()) notices_.push_back(notice);
}

void Query::each_rank(const Visit& visit) {
  source_ = open_input(options_.paths);
  for (const std::string& notice : source_.notices) add_notice(notice);
  load_wanted_ranks(visit);
  if (visited_.empty()) throw_no_match();
  std::erase_if(wanted_, [&](int64_t rank) { return visited_.contains(rank); });
  if (!wanted_.empty())
    add_notice(fmt::format("Nothing in {} matches the filters.", list_of("rank", wanted_)));
}

void Query::export_to(TableSink& sink, const std::set<TableId>& tables) {
  source_ = open_input(options_.paths);
  const ExportResult result = export_rows(source_, tables, std::bind_front(&Query::wants_rank, this), sink);
  for (const std::string& notice : result.notices) add_notice(notice);
  if (result.ranks == 0) throw_no_match();
}

void Query::load_wanted_ranks(const Visit& visit) {
  for (const RankLoader& rank : source_.ranks) {
    if (ranks_.contains(rank.rank)) select(rank.load(), visit);
  }
}

void Query::select(const Profile& profile, const Visit& visit) {
  wanted_.insert(profile.rank);
  for (const std::string& notice : profile.notices) add_notice(notice);
  rank_steps_.clear();
  std::vector<Interval> recorded;
  size_t unrecorded = 0;
  for (const Step& step : profile.loop.steps) {
    if (steps_) {
      all_steps_.insert(step.index);
      if (profile.recorded(step)) recorded_steps_.insert(step.index);
      if (!steps_->contains(static_cast<int>(step.index))) continue;
      if (profile.recorded(step)) recorded.push_back(step);
      if (profile.recorded(step) || !needs_recorded_steps_) {
        chosen_steps_.insert(step.index);
      } else {
        ++unrecorded;
      }
    }
    rank_steps_.push_back(&step);
  }
  if (steps_ && rank_steps_.size() == unrecorded) return;
  if (unrecorded > 0) add_notice("Steps that were not recorded in full are left out.");
  const std::optional<IntervalSet> step_time = steps_ ? std::optional(unite(recorded)) : std::nullopt;
  const Attribution attribution = attribute(profile);
  const Selection selection(profile, attribution, {step_time, options_.window});
  if (!options_.window.empty() && !window_matches(selection, step_time)) return;
  if (selection.has_gpu_data && is_filtered()) note_gaps_in_gpu_data(selection, gpu_windows(profile));
  visited_.insert(profile.rank);
  visit(selection);
}

// Returns whether --window matches any selected time. If it does not, collects range names to suggest.
bool Query::window_matches(const Selection& selection, const std::optional<IntervalSet>& step_time) {
  for (const ProcessSelection& part : selection.processes) {
    if (!intersect(part.range_time(), part.time()).empty()) return true;
  }
  for (const Process& process : selection.profile.processes) {
    for (const Track& track : process.tracks) {
      for (const Span& span : track.spans) {
        const Name& name = selection.profile.names[span.name];
        if (name.kind != SpanKind::kRange) continue;
        const Nanos length = length_within(step_time ? *step_time : process.windows, span);
        if (length > Nanos()) ranges_[name.text] += length;
      }
    }
  }
  return false;
}

void Query::note_gaps_in_gpu_data(const Selection& selection, const IntervalSet& captured) {
  const auto is_orphan = [](const PlacedEvent& event) { return event.is_work() && event.launch == nullptr; };
  for (const ProcessSelection& part : selection.processes) {
    if (std::ranges::any_of(part.source().events(), is_orphan))
      add_notice("GPU work with no recorded launch call belongs to no step or range, and is left out.");
  }
  const auto is_missed = [&](const Step* step) {
    return selection.profile.recorded(*step) && !covers(captured, *step);
  };
  if (steps_ && std::ranges::any_of(rank_steps_, is_missed))
    add_notice("GPU activity was captured for only part of the selected steps.");
}

void Query::throw_no_match() {
  if (wanted_.empty()) {
    std::set<int64_t> ranks;
    for (const RankLoader& rank : source_.ranks) ranks.insert(rank.rank);
    throw NoMatch("there is no rank " + ranks_text_ + "; " + source_.name + " has " + list_of("rank", ranks));
  }
  if (steps_ && chosen_steps_.empty()) {
    const std::string absent = "there is no step " + options_.steps;
    if (all_steps_.empty()) throw NoMatch(absent + ": no steps were found in " + source_.name);
    const std::string recorded = recorded_steps_.empty() ? "none" : list_of("step", recorded_steps_);
    const std::string note = recorded_steps_ == all_steps_ ? "" : ", with " + recorded + " recorded in full";
    const bool exists = std::ranges::any_of(
        all_steps_, [&](int64_t step) { return steps_->contains(static_cast<int>(step)); });
    const std::string problem = exists ? "step " + options_.steps + " was not recorded in full" : absent;
    throw NoMatch(fmt::format("{}; {} has {}{}", problem, source_.name, list_of("step", all_steps_), note));
  }
  const std::string where = steps_ ? " in " + list_of("step", chosen_steps_) : "";
  const char* hint = ranges_.empty() ? "; no other range was recorded either" : "; the recorded ranges are:";
  throw NoMatch("no range named '" + options_.window + "' was recorded" + where + hint, ranges_);
}

std::string Query::scope() const {
  std::string text = list_of("rank", visited_);
  if (steps_) text += ", " + list_of("step", chosen_steps_);
  if (!options_.window.empty()) text += ", inside " + options_.window;
  return text;
}

}  // namespace torchprof::inspector
