#include "report/analyse/host/generation.h"

namespace torchprof {
namespace {

struct TokenTimes {
  GenerationFigures figures;
  std::vector<Nanos> first;
  std::vector<Nanos> later;

  void add_later(Nanos time, int64_t tokens) {
    later.push_back(time);
    figures.decode += time;
    figures.tokens += tokens;
  }
};

TokenTimes times_of_sequences(const Profile& profile, const ProcessAttribution& source) {
  // A token exists once the GPU has finished the kernels that chose it.
  std::multimap<Nanos, Nanos> work_ends;  // by launch
  for (const PlacedEvent& placed : source.events()) {
    if (placed.is_work()) work_ends.emplace(placed.launched(), placed.event->end);
  }
  TokenTimes times;
  for (const Sequence& sequence : profile.sequences) {
    Nanos previous = sequence.time().start;
    for (const Token& token : sequence.tokens) {
      Nanos end = std::max(token.end, previous);
      for (auto work = work_ends.lower_bound(token.choice.start);
           work != work_ends.end() && work->first < token.end; ++work)
        end = std::max(end, work->second);
      const Nanos time = end - std::exchange(previous, end);
      if (&token != sequence.tokens.data()) {
        times.add_later(time, sequence.batch_size);
      } else if (sequence.start_known) {
        times.first.push_back(time);
        times.figures.prefill += time;
        times.figures.sequences += sequence.batch_size;
      }
    }
  }
  return times;
}

// A sequence that is being decoded has waited since the batch before, so the scheduler's time counts too.
TokenTimes times_of_batches(const std::vector<StepRow>& steps) {
  TokenTimes times{{.from_server = true, .prefill_tokens = 0}};
  GenerationFigures& figures = times.figures;
  for (const StepRow& step : steps) {
    if (step.batch == nullptr || !step.length) continue;
    const Batch& batch = *step.batch;
    if (batch.decode_tokens > 0 && step.gap_before)
      times.add_later(*step.length + *step.gap_before, *batch.decode_tokens);
    if (batch.prefill_sequences.value_or(0) == 0) continue;
    figures.prefill += *step.length;
    figures.sequences += *batch.prefill_sequences;
    figures.prefill_tokens = figures.prefill_tokens && batch.prefill_tokens
                                 ? std::optional(*figures.prefill_tokens + *batch.prefill_tokens)
                                 : std::nullopt;
  }
  return times;
}

}  // namespace

std::vector<GenerationFigures> describe_generation(const Profile& profile, const ProcessAttribution& source,
                                                   const std::vector<StepRow>& steps) {
  if (profile.loop.server.empty() && profile.sequences.empty()) return {};
  auto [figures, first, later] =
      profile.loop.server.empty() ? times_of_sequences(profile, source) : times_of_batches(steps);
  if (figures.decode <= Nanos()) return {};
  std::ranges::sort(first);
  std::ranges::sort(later);
  if (!first.empty()) {
    figures.first_token = percentile(first, 50);
    figures.first_token_p90 = percentile(first, 90);
  }
  figures.token = percentile(later, 50);
  figures.token_p90 = percentile(later, 90);
  return {figures};
}

}  // namespace torchprof
