// Reads a small JSON document whole, for looking values up by path. RapidJSON's own DOM is not used, because
// that of its last release does not compile with current compilers.
#pragma once

#include <string>
#include <vector>

namespace torchprof {

struct JsonValue {
  std::string key;                  // a member's name, or an element's index
  std::string text;                 // a string's contents, or a number or boolean as it was written
  std::vector<JsonValue> children;  // an object's members or an array's elements, in order

  // `path` is keys and array indexes, as in "0/State/Running". A missing value is empty, as null is.
  [[nodiscard]] const JsonValue& at(std::string_view path) const;
};

// Returns an empty value if `text` is not JSON, or is nested absurdly deep.
JsonValue parse_json(const std::string& text);

}  // namespace torchprof
