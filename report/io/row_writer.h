// One row of a table, given as named fields. The code that describes a row is written once against RowWriter,
// which either prints the row as JSON or collects it as typed cells, for text, CSV or a database.
#pragma once

#include <variant>

#include "report/io/json.h"

namespace torchprof {

// A list or an object inside a row.
struct JsonText {
  std::string text;
};
// A fraction that people read as a percentage.
struct Share {
  double fraction = 0;
};
// A time since the start of the run. People need all its digits, to tell neighbouring events apart.
struct Instant {
  Nanos since_start{};
};

// std::monostate means unknown.
using Cell =
    std::variant<std::monostate, std::string, int64_t, double, bool, Nanos, Instant, Share, JsonText>;
using NamedCells = std::vector<std::pair<std::string, Cell>>;

class RowWriter {
 public:
  // Writes the members of the object that `json` has open.
  explicit RowWriter(Json& json) : json_(&json) {}
  explicit RowWriter(NamedCells& cells) : cells_(&cells) {}

  // The value is text, a number, a time or a boolean, or an optional or a vector of those.
  template <typename T>
  void field(std::string_view name, const T& value) {
    if (json_ != nullptr) return json_->field(name, value);
    cells_->emplace_back(name, to_cell(value));
  }

  // A nested object, whose fields `describe(RowWriter&)` gives. It is null unless it is `known`.
  template <typename Describe>
  void object(std::string_view name, bool known, Describe describe) {
    if (!known) return field(name, std::nullopt);
    nest(name, [&](Json& json) { write_object(json, describe); });
  }

  // A nested list of objects, whose fields `describe(RowWriter&, item)` gives.
  template <typename Items, typename Describe>
  void list(std::string_view name, const Items& items, Describe describe) {
    nest(name, [&](Json& json) {
      json.array([&] {
        for (const auto& item : items) write_object(json, [&](RowWriter& out) { describe(out, item); });
      });
    });
  }

  template <typename Describe>
  static void write_object(Json& json, const Describe& describe) {
    RowWriter out(json);
    json.object([&] { describe(out); });
  }

 private:
  void nest(std::string_view name, const std::function<void(Json&)>& write) {
    if (json_ != nullptr) {
      json_->key(name);
      return write(*json_);
    }
    Json json;
    write(json);
    cells_->emplace_back(name, JsonText{json.text()});
  }

  template <typename T>
  static Cell to_cell(const T& value) {
    if constexpr (std::is_same_v<T, std::nullopt_t>) {
      return {};
    } else if constexpr (requires { value.has_value(); }) {
      return value ? to_cell(*value) : Cell();
    } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, Nanos>) {
      return value;
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<int64_t>(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      return std::isfinite(value) ? Cell(double{value}) : Cell();
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      return std::string(value);
    } else {
      Json json;
      json.value(value);
      return JsonText{json.text()};
    }
  }

  Json* json_ = nullptr;
  NamedCells* cells_ = nullptr;
};

}  // namespace torchprof
