#include "report/names.h"

#include "collector/text.h"

namespace torchprof {

NameIndex Names::intern(std::string_view text, SpanKind kind) {
  key_.assign(1, static_cast<char>(kind)).append(text);
  if (const auto found = indices_.find(key_); found != indices_.end()) return found->second;
  const std::string given = key_;
  const std::string valid = valid_utf8(text);
  const auto [entry, added] = indices_.try_emplace(static_cast<char>(kind) + valid, NameIndex(names_.size()));
  if (added) names_.push_back({valid, kind});
  return indices_.try_emplace(given, entry->second).first->second;
}

}  // namespace torchprof
