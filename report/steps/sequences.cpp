#include "report/steps/sequences.h"

#include <set>

#include "report/steps/complete_steps.h"

namespace torchprof {
namespace {

constexpr auto kChoices = std::to_array<std::string_view>(
    {"aten::argmax", "aten::multinomial", "aten::topk", "aten::max", "aten::sort"});
constexpr std::string_view kLookup = "aten::embedding";
constexpr size_t kMinLaterTokens = 4;
constexpr size_t kMinSequencesAsSteps = 3;

using Sizes = std::vector<int64_t>;

// Reads the outermost operators of one thread in one window.
class SequenceFinder {
 public:
  SequenceFinder(const Profile& profile, std::span<const Span* const> operators, int64_t tid,
                 bool is_first_window)
      : profile_(profile), operators_(operators), tid_(tid), is_first_window_(is_first_window) {}

  std::vector<Sequence> find() && {
    for (size_t i = 0; i < operators_.size(); ++i) {
      const Span& span = *operators_[i];
      const std::string& name = profile_.names[span.name].text;
      if (span.backward || name.starts_with(kEnginePrefix)) {
        lookups_.clear();
        previous_.clear();
        first_free_ = i + 1;
      } else if (name == kLookup && sizes_at(i, 0).size() == 2 && !sizes_at(i, 1).empty()) {
        lookups_.push_back(i);
      } else if (std::ranges::count(kChoices, name) != 0 && !sizes_at(i, 0).empty()) {
        consider_choice(i);
      }
    }
    std::erase_if(found_, [](const Sequence& sequence) { return sequence.tokens.size() < 2; });
    return std::move(found_);
  }

 private:
  [[nodiscard]] const Sizes& sizes_at(size_t position, size_t input) const {
    static const Sizes none;
    const TensorShape* tensor = tensor_at(profile_.inputs[operators_[position]->inputs], input);
    return tensor != nullptr ? tensor->sizes : none;
  }

  void consider_choice(size_t position) {
    const Span& choice = *operators_[position];
    const Sizes& scores = sizes_at(position, 0);
    // Sampling may take several such operators.
    if (lookups_.empty() && !previous_.empty() && scores.back() == choices_) {
      Token& token = found_.back().tokens.back();
      token.end = token.choice.end = choice.end;
      first_free_ = position + 1;
    }
    // A beam search chooses among the scores of all its beams.
    std::vector<size_t> of_tokens;
    std::ranges::copy_if(lookups_, std::back_inserter(of_tokens), [&](size_t lookup) {
      const int64_t rows = sizes_at(lookup, 0).front();
      return rows > 1 && (scores.back() == rows ||
                          (profile_.names[choice.name].text == "aten::topk" && scores.back() % rows == 0 &&
                           element_count(scores) == plausible_product(rows, sizes_at(lookup, 1).front())));
    });
    if (of_tokens.empty()) return;
    const Sizes& indices = sizes_at(of_tokens.back(), 1);
    const uint64_t rows =
        element_count(scores) / static_cast<uint64_t>(sizes_at(of_tokens.back(), 0).front());
    const auto is_one_each = [&](size_t lookup) {
      const Sizes& sizes = sizes_at(lookup, 1);
      return element_count(sizes) == rows && static_cast<uint64_t>(sizes.front()) == rows;
    };
    const bool has_cache = std::ranges::all_of(of_tokens, is_one_each);
    const bool has_grown = indices.size() == 2 && static_cast<uint64_t>(indices[0]) == rows &&
                           previous_ == Sizes{indices[0], indices[1] - 1};
    const auto [first, has_encoder] = start_of_pass(of_tokens.back());
    if ((has_cache || has_grown) && !has_encoder && !previous_.empty() &&
        previous_.front() == indices.front()) {
      std::vector<Token>& tokens = found_.back().tokens;
      tokens.push_back({{tokens.back().end, choice.end}, choice});
    } else {
      found_.push_back({.tid = tid_,
                        .batch_size = static_cast<int64_t>(element_count(first_n(scores, scores.size() - 1))),
                        .start_known = (!has_cache || has_encoder) && (first > 0 || is_first_window_),
                        .has_encoder = has_encoder,
                        .tokens = {{{operators_[first]->start, choice.end}, choice}}});
    }
    previous_ = indices;
    choices_ = scores.back();
    lookups_.clear();
    first_free_ = position + 1;
  }

  // The stack of the operator's outermost module call, or kNone.
  [[nodiscard]] StackIndex model_call(size_t position) const {
    StackIndex outermost{};
    const Stacks& stacks = profile_.stacks;
    for (StackIndex at = operators_[position]->stack; stacks.module(at) != ModuleIndex::kNone;
         at = stacks[at].caller)
      outermost = at;
    return outermost;
  }

  // Returns the first operator of the module call that has this lookup. If the model's other modules were
  // called just before it, as an encoder is, returns the first of those, and true.
  [[nodiscard]] std::pair<size_t, bool> start_of_pass(size_t lookup) const {
    const Stacks& stacks = profile_.stacks;
    const StackIndex own = model_call(lookup);
    StackIndex current = own;
    std::set<ModuleIndex> seen = {stacks.module(own)};
    size_t first = lookup;
    for (size_t i = lookup; own != StackIndex::kNone && i-- > first_free_;) {
      if (operators_[i]->stack == operators_[lookup]->stack &&
          operators_[i]->name == operators_[lookup]->name)
        return {lookup, false};
      const StackIndex call = model_call(i);
      if (call == StackIndex::kNone) continue;
      if (call != current && (stacks[stacks.module(call)].model != stacks[stacks.module(own)].model ||
                              !seen.insert(stacks.module(call)).second))
        break;
      current = call;
      first = i;
    }
    return {first, current != own};
  }

  const Profile& profile_;
  std::span<const Span* const> operators_;
  int64_t tid_;
  bool is_first_window_;
  std::vector<Sequence> found_;
  std::vector<size_t> lookups_;  // since the latest token
  Sizes previous_;               // the indices that the latest token's pass looked up
  int64_t choices_ = 0;          // the number of scores that the latest token was chosen from
  size_t first_free_ = 0;        // the first operator that can belong to the next token
};

Step step_of(const Interval& time, int64_t tid, Batch batch, const Loop& loop) {
  return {time, std::ssize(loop.steps), tid, true, {}, {}, {}, std::make_shared<Batch>(std::move(batch))};
}

// An encoder runs once for many of the decoder's calls, so a step that has both is a whole sequence. With too
// few sequences to compare, a step is a token, and the first token's includes the encoder.
Loop steps_with_encoder(const std::vector<Sequence>& sequences, const std::string& marker) {
  const auto whole = static_cast<size_t>(std::ranges::count(sequences, true, &Sequence::start_known));
  Loop loop{.source = StepSource::kModuleCall,
            .marker = marker,
            .steps_are_sequences = whole >= kMinSequencesAsSteps};
  for (const Sequence& sequence : sequences) {
    const int64_t size = sequence.batch_size;
    if (loop.steps_are_sequences) {
      const Batch batch{"generation", size, {}, size * (std::ssize(sequence.tokens) - 1)};
      if (sequence.start_known) loop.steps.push_back(step_of(sequence.time(), sequence.tid, batch, loop));
      continue;
    }
    for (const Token& token : sequence.tokens) {
      if (&token != sequence.tokens.data()) {
        loop.steps.push_back(step_of(token, sequence.tid, {std::string(kDecodeKind), 0, 0, size}, loop));
      } else if (sequence.start_known) {
        loop.steps.push_back(step_of(token, sequence.tid, {std::string(kPrefillKind), size, {}, 0}, loop));
      }
    }
  }
  return loop;
}

}  // namespace

void find_sequences(Profile& profile) {
  if (!profile.loop.server.empty() || std::ranges::count(profile.names, kLookup, &Name::text) == 0) return;
  std::vector<Sequence> sequences;
  const IntervalSet& windows = profile.main().windows;
  for (const Track& track : profile.main().tracks) {
    const std::vector<const Span*> operators = outermost_operators(track, profile.names);
    for (const Interval& window : windows) {
      const std::span inside(std::ranges::lower_bound(operators, window.start, {}, &Span::start),
                             std::ranges::lower_bound(operators, window.end, {}, &Span::start));
      std::ranges::move(SequenceFinder(profile, inside, track.tid, &window == windows.data()).find(),
                        std::back_inserter(sequences));
    }
  }
  if (sum_of(sequences, [](const Sequence& sequence) { return sequence.tokens.size() - 1; }) <
      kMinLaterTokens)
    return;
  std::ranges::sort(sequences, {}, [](const Sequence& sequence) { return sequence.time().start; });
  profile.sequences = std::move(sequences);
  if (profile.loop.source == StepSource::kModuleCall &&
      std::ranges::any_of(profile.sequences, &Sequence::has_encoder)) {
    profile.loop = steps_with_encoder(profile.sequences, profile.loop.marker);
    total_ranges(profile.main(), profile.names, windows, profile.loop);
  }
}

}  // namespace torchprof
