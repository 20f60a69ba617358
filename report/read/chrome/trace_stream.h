// Streams a Chrome trace as flat records, holding only one at a time.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collector/clock.h"

namespace torchprof {

// The members of one JSON object.
class Fields {
 public:
  enum class Type : uint8_t { kLiteral, kString, kList };
  struct Field {
    std::string key;
    // For a list or an object, the values in it, with commas between. Lists inside it keep their brackets.
    std::string text;
    Type type{};
    std::vector<size_t> ends;  // of a list's items in `text`

    [[nodiscard]] std::string_view item(size_t index) const {
      const size_t start = index == 0 ? 0 : ends[index - 1] + 1;
      return std::string_view(text).substr(start, ends[index] - start);
    }
  };

  void clear() { used_ = 0; }
  void add(std::string_view key);
  Field& last() { return fields_[used_ - 1]; }

  [[nodiscard]] std::span<const Field> all() const { return {fields_.data(), used_}; }
  [[nodiscard]] const Field& field(std::string_view key) const;  // an empty one if there is none
  [[nodiscard]] std::string_view text(std::string_view key) const { return field(key).text; }
  [[nodiscard]] std::optional<int64_t> integer(std::string_view key) const;
  // From microseconds, exactly.
  [[nodiscard]] std::optional<Nanos> time(std::string_view key) const;

 private:
  std::vector<Field> fields_;  // kept beyond `used_` for their memory
  size_t used_ = 0;
};

struct TraceVisitor {
  std::function<void(const Fields& event, const Fields& args)> event;
  // An object that is the value of another top-level key, or is in its list. Last, with no key, the top
  // level.
  std::function<void(std::string_view key, const Fields& object)> metadata;
};

struct TraceFaults {
  bool badly_written = false;
  bool cut_short = false;
};

// The file is something else altogether, as opposed to a damaged trace.
struct NotATrace : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Throws NotATrace or std::runtime_error, naming the file and the cause.
TraceFaults stream_trace(const std::filesystem::path& path, const TraceVisitor& visitor);

}  // namespace torchprof
