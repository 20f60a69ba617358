#include "report/io/kept_quotes.h"

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "report/io/atomic_file.h"
#include "report/io/json.h"
#include "report/io/json_value.h"

namespace torchprof {

KeptQuotes::KeptQuotes(std::filesystem::path file) : path_(std::move(file)) {
  constexpr size_t kMaxBytes = 64 << 20;
  if (std::error_code missing; !std::filesystem::is_regular_file(path_, missing)) return;
  for (const JsonValue& quoted : parse_json(read_small_file(path_, kMaxBytes)).children) {
    for (const JsonValue& place : quoted.children) {
      Texts& texts = files_[quoted.key][place.key];
      for (const JsonValue& text : place.children) texts.push_back(valid_utf8(text.text));
    }
  }
}

std::optional<KeptQuotes::Texts> KeptQuotes::find(const std::string& file, const std::string& place) {
  const std::lock_guard lock(mutex_);
  const auto places = files_.find(file);
  if (places == files_.end() || !places->second.contains(place)) return std::nullopt;
  return places->second.at(place);
}

void KeptQuotes::keep(const std::string& file, const std::string& place, const Texts& texts) {
  const std::lock_guard lock(mutex_);
  changed_ |= files_[file].try_emplace(place, texts).second;
}

void KeptQuotes::save() {
  const std::lock_guard lock(mutex_);
  if (!changed_) return;
  Json json;
  json.object([&] {
    for (const auto& file : files_) {
      json.key(file.first);
      json.object([&] {
        for (const auto& [place, texts] : file.second) json.field(place, texts);
      });
    }
  });
  try {
    const AtomicFile file(path_);
    file.append(json.text());
    file.commit();
    changed_ = false;
  } catch (const std::system_error&) {
    return;
  }
}

}  // namespace torchprof
