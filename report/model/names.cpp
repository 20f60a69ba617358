#include "report/model/names.h"

#include "collector/base/text.h"

namespace torchprof {

NameIndex Names::intern(std::string_view text, SpanKind kind) {
  auto& indices = indices_[kind];
  if (const auto found = indices.find(text); found != indices.end()) return found->second;
  std::string valid = valid_utf8(text);
  if (const auto found = indices.find(valid); found != indices.end()) return found->second;
  const NameIndex index{static_cast<uint32_t>(names_.size())};
  names_.push_back({std::move(valid), kind});
  indices.emplace(names_.back().text, index);
  return index;
}

}  // namespace torchprof
