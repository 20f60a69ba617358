#include "report/io/json_value.h"

#include <rapidjson/reader.h>

#include "collector/base/text.h"

namespace torchprof {
namespace {

constexpr size_t kMaxJsonDepth = 100;

struct JsonTreeBuilder : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonTreeBuilder> {
  bool Key(const char* text, unsigned size, bool /*copy*/) {
    key.emplace(text, size);
    return true;
  }
  bool String(const char* text, unsigned size, bool /*copy*/) { return add({text, size}); }
  bool Bool(bool value) { return add(value ? "true" : "false"); }
  bool Null() { return add(""); }
  bool StartObject() {
    add("");
    open.push_back(&open.back()->children.back());
    return open.size() <= kMaxJsonDepth;
  }
  bool EndObject(unsigned /*members*/) {
    open.pop_back();
    return true;
  }
  bool StartArray() { return StartObject(); }
  bool EndArray(unsigned elements) { return EndObject(elements); }

  bool add(std::string text) {
    std::vector<JsonValue>& siblings = open.back()->children;
    siblings.push_back({key.value_or(std::to_string(siblings.size())), std::move(text)});
    key.reset();
    return true;
  }

  JsonValue holder;  // its only child is the document
  std::vector<JsonValue*> open{&holder};
  std::optional<std::string> key;  // of the next value, unless that is in an array
};

}  // namespace

const JsonValue& JsonValue::at(std::string_view path) const {
  static const JsonValue kMissing;
  const JsonValue* value = this;
  for (const std::string_view step : split(path, '/')) {
    const auto child = std::ranges::find(value->children, step, &JsonValue::key);
    if (child == value->children.end()) return kMissing;
    value = &*child;
  }
  return *value;
}

JsonValue parse_json(const std::string& text) {
  rapidjson::StringStream stream(text.c_str());
  JsonTreeBuilder builder;
  if (rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag>(stream, builder).IsError()) return {};
  return std::move(builder.holder.children.front());
}

}  // namespace torchprof
