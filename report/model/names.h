// A profile's names, each stored once, as valid UTF-8.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "collector/recording/format.h"
#include "report/model/lists.h"

namespace torchprof {

// The autograd engine wraps each node in an operator named "<this prefix>: <node name>".
constexpr std::string_view kEnginePrefix = "autograd::engine::evaluate_function";

inline std::string_view without_engine_prefix(std::string_view name) {
  return name.starts_with(kEnginePrefix) ? name.substr(name.find(' ') + 1) : name;
}

enum class NameIndex : uint32_t {};

struct Name {
  std::string text;
  SpanKind kind{};
};

class Names {
 public:
  Names() = default;
  Names(Names&&) noexcept(false) = default;  // moving a deque allocates
  Names& operator=(Names&&) = default;

  NameIndex intern(std::string_view text, SpanKind kind);
  const Name& operator[](NameIndex index) const { return names_[static_cast<size_t>(index)]; }
  [[nodiscard]] size_t size() const { return names_.size(); }
  [[nodiscard]] auto begin() const { return names_.begin(); }
  [[nodiscard]] auto end() const { return names_.end(); }
  std::deque<Name> release() && { return std::move(names_); }  // in index order

 private:
  std::deque<Name> names_;
  std::map<SpanKind, std::unordered_map<std::string_view, NameIndex>> indices_;  // the keys point into names_
};

// An array indexed by NameIndex.
template <typename T>
class PerName {
 public:
  explicit PerName(const Names& names) : values_(names.size()) {}
  PerName(const Names& names, auto value_of) : values_(transformed(names, value_of)) {}
  T& operator[](NameIndex index) { return values_[static_cast<size_t>(index)]; }
  const T& operator[](NameIndex index) const { return values_[static_cast<size_t>(index)]; }

 private:
  std::vector<T> values_;
};

// Memoizes a function of a name's text.
template <typename Function>
class NameCache {
 public:
  NameCache(const Names& names, Function function) : names_(names), function_(function), results_(names) {}

  auto operator[](NameIndex index) {
    if (!results_[index]) results_[index] = function_(names_[index].text);
    return *results_[index];
  }

 private:
  const Names& names_;
  Function function_;
  PerName<std::optional<std::invoke_result_t<Function, std::string_view>>> results_;
};

}  // namespace torchprof
