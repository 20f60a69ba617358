#include "report/model/batch.h"

#include "collector/base/text.h"
#include "collector/recording/server_steps.h"

namespace torchprof {
namespace {

constexpr std::string_view kDigits = "0123456789";

std::optional<int64_t> number_at(std::string_view text, size_t start) {
  text.remove_prefix(std::min(start, text.size()));
  return parse_number<int32_t>(text.substr(0, text.find_first_not_of(kDigits)));
}

std::optional<int64_t> number_after(std::string_view text, std::string_view key) {
  const size_t at = text.find(key);
  return at == std::string_view::npos ? std::nullopt : number_at(text, text.find_first_of(kDigits, at));
}

std::optional<int64_t> number_before(std::string_view text, std::string_view key) {
  const size_t at = text.find(key);
  if (at == std::string_view::npos) return std::nullopt;
  return number_at(text, text.substr(0, at).find_last_not_of(kDigits) + 1);
}

Batch batch_of(std::optional<int64_t> prefills, std::optional<int64_t> tokens,
               std::optional<int64_t> decodes) {
  const std::string_view kind = prefills > 0  ? decodes > 0 ? kMixedKind : kPrefillKind
                                : decodes > 0 ? kDecodeKind
                                              : "empty";
  return {std::string(kind), prefills, prefills == 0 ? 0 : tokens, decodes};
}

Batch sglang_batch(std::string_view name) {
  const size_t start = name.find('[') + 1;
  const std::string_view mode = name.substr(start, name.find(' ') - start);
  if (mode == "EXTEND") return batch_of(number_after(name, " bs="), number_after(name, " toks="), 0);
  if (mode == "DECODE") return batch_of(0, 0, number_after(name, " bs="));
  return {mode == "MIXED" ? std::string(kMixedKind) : lower_case(without_numbers(mode))};
}

Batch read_batch(Server server, std::string_view name) {
  if (server == Server::kSglang) return sglang_batch(name);
  if (server == Server::kVllm)
    return batch_of(number_after(name, "context_"), number_after(name, "("),
                    number_after(name, "_generation_"));
  return batch_of(number_before(name, " ctx reqs"), number_before(name, " ctx tokens"),
                  number_before(name, " gen reqs"));
}

}  // namespace

std::shared_ptr<const Batch> batch_named(std::string_view range_name) {
  const ServerStep* step = server_step_of(range_name);
  return step != nullptr ? std::make_shared<Batch>(read_batch(step->server, range_name)) : nullptr;
}

}  // namespace torchprof
