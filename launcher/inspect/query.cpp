#include "launcher/inspect/query.h"

#include <fmt/format.h>

#include "launcher/cli/messages.h"
#include "launcher/runs/open_input.h"
#include "report/attribute/gpu_steps.h"
#include "report/io/readable.h"

namespace torchprof::inspector {
namespace {

constexpr size_t kMaxCandidates = 30;
constexpr size_t kMaxNameWidth = 200;
constexpr size_t kMaxStretches = 30;
constexpr int kMaxRanks = 1 << 22;

RankSet parse_numbers(const std::string& flag, const std::string& text) {
  if (const std::optional<RankSet> set = RankSet::parse(text)) return *set;
  throw UsageError(flag + " takes a number, or a list such as 0,8-15, not '" + text + "'");
}

// "step 3", "ranks 0,8-15"
std::string named(std::string_view noun, const std::set<int64_t>& numbers) {
  std::vector<std::string> stretches;
  for (auto at = numbers.begin(); at != numbers.end();) {
    const int64_t first = *at;
    int64_t last = first;
    for (++at; at != numbers.end() && *at == last + 1; ++at) ++last;
    stretches.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  if (stretches.size() > kMaxStretches) {
    stretches.erase(stretches.begin() + kMaxStretches - 1, stretches.end() - 1);
    stretches.insert(stretches.end() - 1, "...");
  }
  return fmt::format("{}{} {}", noun, numbers.size() == 1 ? "" : "s", fmt::join(stretches, ","));
}

}  // namespace

NoMatch::NoMatch(const std::string& sentence, const Candidates& candidates) : std::runtime_error(sentence) {
  std::vector<std::pair<Nanos, std::string_view>> order;
  for (const auto& [name, time] : candidates) order.emplace_back(-time, name);
  std::ranges::sort(order);
  for (size_t i = 0; i < std::min(order.size(), kMaxCandidates); ++i)
    existing.push_back(readable_name(order[i].second, kMaxNameWidth));
  if (order.size() > kMaxCandidates)
    existing.push_back(fmt::format("... and {} that took less time", order.size() - kMaxCandidates));
}

Inquiry::Inquiry(const InspectOptions& options) : options_(options), ranks_text_(options.ranks) {
  if (!options.ranks.empty()) ranks_ = parse_numbers("--rank", options.ranks);
  if (!options.steps.empty()) steps_ = parse_numbers("--step", options.steps);
}

bool Inquiry::narrow_to_rank(int rank) {
  if (!ranks_.contains(rank)) return false;
  ranks_text_ = std::to_string(rank);
  ranks_ = parse_numbers("--rank", ranks_text_);
  return true;
}

void Inquiry::add_notice(const std::string& notice) {
  if (std::ranges::find(notices_, notice) == notices_.end()) notices_.push_back(notice);
}

void Inquiry::each_rank(const Visit& visit) {
  source_ = open_input(options_.paths);
  for (const std::string& notice : source_.notices) add_notice(notice);
  load_wanted_ranks(visit);
  if (visited_.empty()) explain_no_match();
  std::erase_if(wanted_, [&](int64_t rank) { return visited_.contains(rank); });
  if (!wanted_.empty()) add_notice(fmt::format("Nothing in {} matches the filters.", named("rank", wanted_)));
}

// A rank's number is known only once it is loaded. But they are in order, so unless some are missing, the
// position of the next one that is wanted can be counted.
void Inquiry::load_wanted_ranks(const Visit& visit) {
  const size_t count = source_.ranks.size();
  bool may_skip = !ranks_text_.empty();
  int least = 0;  // that the rank at `next` can be
  for (size_t next = 0; next < count;) {
    int wanted = least;
    while (wanted < kMaxRanks && !ranks_.contains(wanted)) ++wanted;
    if (wanted == kMaxRanks) return;
    const size_t position = may_skip ? std::min(next + static_cast<size_t>(wanted - least), count - 1) : next;
    const Profile profile = source_.ranks[position]();
    loaded_[position] = profile.rank;
    if (position > next && profile.rank > wanted) {
      may_skip = false;
      continue;
    }
    if (ranks_.contains(profile.rank)) select(profile, visit);
    next = position + 1;
    least = std::min(profile.rank, kMaxRanks - 2) + 1;
  }
}

void Inquiry::select(const Profile& profile, const Visit& visit) {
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
  if (unrecorded > 0) add_notice("The steps that were not recorded in full are left out.");
  const std::optional<IntervalSet> step_time = steps_ ? std::optional(unite(recorded)) : std::nullopt;
  const Attribution attribution = attribute(profile);
  const Selection selection(profile, attribution, {step_time, options_.window});
  if (!options_.window.empty() && !finds_window(selection, step_time)) return;
  if (selection.has_gpu_data && is_filtered()) note_gaps_in_gpu_data(selection, gpu_windows(profile));
  visited_.insert(profile.rank);
  visit(selection);
}

// If not, it notes the ranges that there are.
bool Inquiry::finds_window(const Selection& selection, const std::optional<IntervalSet>& step_time) {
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

void Inquiry::note_gaps_in_gpu_data(const Selection& selection, const IntervalSet& captured) {
  const auto is_orphan = [](const PlacedEvent& placed) {
    return placed.is_work() && placed.launch == nullptr;
  };
  for (const ProcessSelection& part : selection.processes) {
    if (std::ranges::any_of(part.source().events(), is_orphan))
      add_notice("GPU work whose launch call was not recorded is in no step or range, and is left out.");
  }
  const auto is_missed = [&](const Step* step) {
    return selection.profile.recorded(*step) && !covers(captured, *step);
  };
  if (steps_ && std::ranges::any_of(rank_steps_, is_missed))
    add_notice("GPU activity was captured in only part of these steps.");
}

void Inquiry::explain_no_match() {
  if (wanted_.empty()) {
    const size_t count = source_.ranks.size();
    const auto rank_at = [&](size_t position) {
      return loaded_.contains(position) ? loaded_[position] : source_.ranks[position]().rank;
    };
    const bool none_missing = rank_at(count - 1) == static_cast<int>(count - 1);
    std::set<int64_t> ranks;
    for (size_t i = 0; i < count; ++i) ranks.insert(none_missing ? static_cast<int>(i) : rank_at(i));
    throw NoMatch(
        fmt::format("there is no rank {}; {} has {}", ranks_text_, source_.name, named("rank", ranks)));
  }
  if (steps_ && chosen_steps_.empty()) {
    if (all_steps_.empty())
      throw NoMatch(
          fmt::format("there is no step {}: no steps were found in {}", options_.steps, source_.name));
    const std::string in_full = recorded_steps_ == all_steps_ ? ""
                                : recorded_steps_.empty()
                                    ? ", none recorded in full"
                                    : ", with " + named("step", recorded_steps_) + " recorded in full";
    const bool exists = std::ranges::any_of(
        all_steps_, [&](int64_t step) { return steps_->contains(static_cast<int>(step)); });
    throw NoMatch(fmt::format("there is {} {}; {} has {}{}", exists ? "only the time of step" : "no step",
                              options_.steps, source_.name, named("step", all_steps_), in_full));
  }
  throw NoMatch(fmt::format("no range named '{}' was recorded{}; {}", options_.window,
                            steps_ ? " in " + named("step", chosen_steps_) : "",
                            ranges_.empty() ? "nor was any other" : "these were:"),
                ranges_);
}

std::string Inquiry::scope() const {
  std::string text = named("rank", visited_);
  if (steps_) text += ", " + named("step", chosen_steps_);
  if (!options_.window.empty()) text += ", inside " + options_.window;
  return text;
}

}  // namespace torchprof::inspector
