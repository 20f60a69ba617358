// Finds text generation that runs the model on the whole prefix for each new token.
#include "report/findings/rules.h"

namespace torchprof::rules::no_kv_cache {
namespace {

constexpr int64_t kMinTokens = 8;
constexpr double kMinShare = 0.2;  // of the recorded time after the first such token

// An embedding's call, which begins a pass of the model.
struct Lookup {
  const Span* span = nullptr;
  std::vector<int64_t> sizes;  // of the indices
};

// The passes that repeated a prefix.
struct Repeats {
  int64_t positions = 0;  // the sum of their sequences' lengths
  int64_t shortest = INT64_MAX;
  int64_t longest = 0;
  std::vector<Interval> passes;
  TimelineLocation location;
};

// Returns the length of the sequence, if the next lookup differs only by being one token longer. A first
// dimension that grows may be a batch, so it counts only in the layout [length, 1].
std::optional<int64_t> length_before_growth(const Lookup& lookup, const Lookup& next) {
  if (lookup.sizes.empty()) return std::nullopt;
  std::vector<int64_t> grown = lookup.sizes;
  int64_t& length =
      grown.size() == 2 && grown[1] == 1 && grown[0] + 1 == next.sizes.front() ? grown[0] : grown.back();
  ++length;
  return grown == next.sizes ? std::optional(length - 1) : std::nullopt;
}

// A model with a cache may still look up every position, for a relative bias. Its layers then get only one.
bool layers_get_every_position(const Profile& profile, const Track& track, const Lookup& lookup,
                               const Lookup& next) {
  int64_t layers = 0;
  int64_t with_every_position = 0;
  for (const Span& span : std::span(lookup.span, next.span)) {
    const std::string_view name = profile.names[span.name].text;
    const bool is_addmm = name == "aten::addmm";
    if (!is_addmm && name != "aten::linear") continue;
    if (is_addmm && span.parent != kNoParent &&
        profile.names[track.spans[span.parent].name].text == "aten::linear")
      continue;
    const TensorShape* input = tensor_at(profile.inputs[span.inputs], is_addmm ? 1 : 0);
    if (input == nullptr || input->sizes.empty()) continue;
    ++layers;
    with_every_position +=
        element_count(first_n(input->sizes, input->sizes.size() - 1)) == element_count(lookup.sizes) ? 1 : 0;
  }
  return with_every_position * 2 > layers;
}

// Groups the passes by the stack of their lookup. A model may have several embeddings.
std::map<StackIndex, Repeats> find_repeats(const Profile& profile, const ProcessAttribution& source) {
  const Process& process = source.process();
  const IntervalSet backward = unite(transformed(
      process.links, [&](const BackwardLink& link) -> Interval { return process.span(link.backward); }));
  NameCache is_lookup(profile.names, [](std::string_view name) { return name == "aten::embedding"; });
  std::map<StackIndex, Repeats> found;
  for (uint32_t t = 0; t < process.tracks.size(); ++t) {
    const Track& track = process.tracks[t];
    std::map<std::pair<StackIndex, std::vector<int64_t>>, Lookup> latest;
    for (uint32_t i = 0; i < track.spans.size(); ++i) {
      const Span& span = track.spans[i];
      if (!is_lookup[span.name]) continue;
      const TensorShape* weight = tensor_at(profile.inputs[span.inputs], 0);
      const TensorShape* indices = tensor_at(profile.inputs[span.inputs], 1);
      if (weight == nullptr || indices == nullptr || indices->sizes.empty()) continue;
      const StackIndex stack = source.origin({t, i}).stack;
      const Lookup next{&span, indices->sizes};
      const Lookup lookup = std::exchange(latest[{stack, weight->sizes}], next);
      const std::optional<int64_t> length = length_before_growth(lookup, next);
      if (!length) continue;
      const Interval pass{lookup.span->start, span.start};
      if (touches(backward, pass) || !covers(process.windows, pass) ||
          !layers_get_every_position(profile, track, lookup, next))
        continue;
      Repeats& repeats = found[stack];
      // Without stacks, a model's embeddings of tokens and of positions are in one group.
      if (!repeats.passes.empty() && repeats.location.tid == track.tid &&
          pass.start < repeats.passes.back().end)
        continue;
      if (repeats.passes.empty()) repeats.location.time = pass;
      repeats.location = {process.pid, track.tid, repeats.location.time};
      repeats.positions += *length + 1;
      repeats.shortest = std::min(repeats.shortest, *length + 1);
      repeats.longest = std::max(repeats.longest, *length + 1);
      repeats.passes.push_back(pass);
    }
  }
  return found;
}

}  // namespace

// The run never computes one position alone, so it cannot show how long that takes, and no saving is given.
Findings find(const RuleContext& context) {
  const Profile& profile = context.profile;
  const std::map<StackIndex, Repeats> found = find_repeats(profile, context.attribution.front());
  const auto most =
      std::ranges::max_element(found, {}, [](const auto& entry) { return entry.second.passes.size(); });
  if (most == found.end() || std::ssize(most->second.passes) < kMinTokens) return {};
  const auto& [stack, repeats] = *most;
  const int64_t tokens = std::ssize(repeats.passes);
  const IntervalSet passes = unite(repeats.passes);
  const Interval rest{passes.front().start, profile.main().windows.back().end};
  if (share_of(total_length(passes), length_within(profile.main().windows, rest)) < kMinShare) return {};

  const Stacks& stacks = profile.stacks;
  Finding finding{.line = stacks.find(stacks.own_frame(stack)), .location = repeats.location};
  if (stacks.own_frame(stack) != stacks.users_frame(stack)) finding.library = stacks.users_line(stack);
  finding.title = fmt::format(
      "Each new token computes the whole prefix again: {} positions on average, where one is new.",
      repeats.positions / tokens);
  add_evidence(finding,
               "For {}, the model's input was one token longer than the one before, and had {} to {} tokens.",
               counted(tokens, "token"), repeats.shortest, repeats.longest);
  add_evidence(finding, "Most linear layers ran on all of those positions. A token takes {} on average.",
               readable_time(total_length(passes) / tokens));
  finding.fix =
      stacks[stacks.users_frame(stack)].package == "transformers"
          ? "Pass use_cache=True to generate(), or pass past_key_values from each call of the model to the "
            "next."
          : "Keep each layer's keys and values between tokens, and give the model only the newest token.";
  return {finding};
}

}  // namespace torchprof::rules::no_kv_cache
