// The speed of text generation: the time to the first token, the time per later token, and tokens a second.
#pragma once

#include "report/analyse/host/steps.h"

namespace torchprof {

struct GenerationFigures {
  bool from_server = false;  // the figures are from a server's batches, and cover the whole run
  int64_t sequences = 0;     // whose prefill was seen
  int64_t tokens = 0;        // after each sequence's first
  std::optional<int64_t> prefill_tokens;
  Nanos prefill{};
  Nanos decode{};                    // this and `prefill` both include the batches that did both
  std::optional<Nanos> first_token;  // this and `token` are medians
  std::optional<Nanos> first_token_p90;
  Nanos token{};
  Nanos token_p90{};

  [[nodiscard]] double tokens_per_second() const {
    return static_cast<double>(tokens) / std::chrono::duration<double>(decode).count();
  }
};

// The list has one entry, or none if the job generated no text.
std::vector<GenerationFigures> describe_generation(const Profile& profile, const ProcessAttribution& source,
                                                   const std::vector<StepRow>& steps);

}  // namespace torchprof
