// What one step of text generation worked on.
#pragma once

#include <memory>
#include <optional>
#include <string>

namespace torchprof {

constexpr std::string_view kPrefillKind = "prefill";
constexpr std::string_view kDecodeKind = "decode";
constexpr std::string_view kMixedKind = "prefill and decode";

// A count is unset if the step's name does not give it.
struct Batch {
  std::string kind;  // one of the three above, or the server's own word
  std::optional<int64_t> prefill_sequences;
  std::optional<int64_t> prefill_tokens;
  std::optional<int64_t> decode_tokens;  // one for each sequence in each pass after its first

  [[nodiscard]] int64_t tokens() const { return prefill_tokens.value_or(0) + decode_tokens.value_or(0); }
};

// Reads the name of a server's range; see collector/recording/server_steps.h. Returns null for any other
// name.
std::shared_ptr<const Batch> batch_named(std::string_view range_name);

}  // namespace torchprof
