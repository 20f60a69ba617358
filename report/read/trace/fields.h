// The members of one JSON object in a trace. Only the keys in kKeys are kept, each in a fixed slot, so a
// lookup is an array access, and asking for an unlisted key is a compile error.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collector/base/clock.h"
#include "report/model/kineto_names.h"
#include "report/read/trace/short_text.h"

namespace torchprof {

constexpr auto kCollectiveKeys = std::to_array<std::string_view>(
    {"Collective name", "dtype", "In msg nelems", "Out msg nelems", "In split size", "Out split size",
     "Group size", "Global rank start", "Global rank stride", "Process Group Name",
     "Process Group Description", "Process Group Ranks", "Rank", "Src Rank", "Dst Rank", "Seq", "Comms Id"});

constexpr auto kKeys = [] {
  constexpr auto kOthers = std::to_array<std::string_view>(
      {// All events.
       "ph", "cat", "name", "pid", "tid", "ts", "dur", "args",
       // Operators and Python calls.
       "External id", "Sequence number", "Fwd thread id", "Input dims", "Call stack", "CallFrom", kInputDims,
       kInputStrides, kInputTypes, kInputValues, kInputDevices, kInputListTypes, kStackId, kCpuTime,
       kStepCpuTime,
       // CUDA calls and device events.
       "correlation", "cbid", "device", "inDevice", "context", "inContext", "stream", "bytes", "grid",
       "block", "registers per thread", "shared memory", "graph id", "graph node id", "captured operator",
       "original_stream", "wait_on_stream", "wait_on_cuda_event_record_corr_id",
       // Memory events.
       "Bytes", "Addr", "Device Type", "Device Id", "Total Allocated", "Total Reserved",
       // File and device metadata.
       "baseTimeNanoseconds", "host_name", "mergedRanks", "rank", "world_size", "id", "totalGlobalMem",
       // torchprof's stack tables.
       "file", "function", "line", "at_definition", "users", "parent", "model", "path", "type", "caller",
       "frame", "module"});
  std::array<std::string_view, kOthers.size() + kCollectiveKeys.size() + kDeviceFields.size()> keys;
  auto* next = std::ranges::copy(kCollectiveKeys, std::ranges::copy(kOthers, keys.begin()).out).out;
  std::ranges::transform(kDeviceFields, next, &DeviceField::key);
  return keys;
}();

class Key {
 public:
  Key() = default;
  consteval Key(std::string_view text) : Key(find(text).value()) {}
  consteval Key(const char* text) : Key(std::string_view(text)) {}
  static constexpr std::optional<Key> find(std::string_view text) {
    Key key;
    while (key.slot_ < kKeys.size() && kKeys[key.slot_] != text) ++key.slot_;
    return key.slot_ < kKeys.size() ? std::optional(key) : std::nullopt;
  }

  // A run-time equivalent of find() that uses a hash table.
  static std::optional<Key> look_up(std::string_view text);

  [[nodiscard]] constexpr size_t slot() const { return slot_; }
  [[nodiscard]] std::string_view text() const { return kKeys[slot_]; }
  bool operator==(const Key&) const = default;

 private:
  static constexpr size_t kBuckets = 2048;
  static constexpr size_t bucket_of(std::string_view text) {
    const auto byte = [&](size_t index) { return size_t{static_cast<uint8_t>(text[index])}; };
    return (byte(0) * 67 + byte(text.size() / 2) * 521 + byte(text.size() - 1) * 13 + text.size()) % kBuckets;
  }

  uint8_t slot_ = 0;
};

[[gnu::always_inline]] inline std::optional<Key> Key::look_up(std::string_view text) {
  static constexpr uint8_t kEmpty = UINT8_MAX;
  static_assert(kKeys.size() < kEmpty);
  static constexpr auto kSlots = [] {
    std::array<uint8_t, kBuckets + kKeys.size()> slots{};
    slots.fill(kEmpty);
    for (size_t slot = kKeys.size(); slot-- > 0;) {
      size_t bucket = bucket_of(kKeys[slot]);
      while (slots[bucket] != kEmpty && kKeys[slots[bucket]] != kKeys[slot]) ++bucket;
      slots[bucket] = static_cast<uint8_t>(slot);
    }
    return slots;
  }();
  if (text.empty()) return std::nullopt;
  Key key;
  for (size_t bucket = bucket_of(text); (key.slot_ = kSlots[bucket]) != kEmpty; ++bucket) {
    if (same_short(key.text(), text)) return key;
  }
  return std::nullopt;
}

// Holds views into text that the caller must keep alive.
class Fields {
 public:
  enum class Type : uint8_t { kAbsent, kLiteral, kString, kList };
  static constexpr char kItemEnd = '\0';
  struct Field {
    // Empty for null. In a list, kItemEnd follows each item, and strings have no quotes: the items of
    // [[1, 2], "a"] are `[1,2]` and `a`.
    std::string_view text;
    Type type{};

    [[nodiscard]] std::vector<std::string_view> items() const;  // empty unless the field is a list
  };

  void clear() {
    for (const Key key : keys()) fields_[key.slot()] = {};
    used_ = 0;
  }
  // If a key is repeated, the first value wins.
  void add(Key key, std::string_view text, Type type) {
    if (has(key)) return;
    fields_[key.slot()].text = text;
    fields_[key.slot()].type = type;
    keys_[used_++] = key;
  }

  [[nodiscard]] std::span<const Key> keys() const { return {keys_.data(), used_}; }  // in the file's order
  [[nodiscard]] const Field& field(Key key) const { return fields_[key.slot()]; }
  [[nodiscard]] bool has(Key key) const { return field(key).type != Type::kAbsent; }
  [[nodiscard]] std::string_view text(Key key) const { return field(key).text; }
  [[nodiscard, gnu::always_inline]] std::optional<int64_t> integer(Key key) const {
    std::string_view rest = text(key);
    if (rest.empty()) return std::nullopt;
    const int64_t plain = take_digits(rest);
    if (rest.empty()) return plain;
    return parse_integer(text(key));
  }
  // Parses microseconds into nanoseconds, without floating-point error for plain decimals.
  [[nodiscard]] std::optional<Nanos> time(Key key) const;

 private:
  // Consumes leading digits, stopping before the value could overflow.
  [[gnu::always_inline]] static int64_t take_digits(std::string_view& text) {
    constexpr size_t kSafeDigits = 18;
    int64_t value = 0;
    size_t count = 0;
    for (; count < std::min(text.size(), kSafeDigits) && is_digit(text[count]); ++count)
      value = value * 10 + (text[count] - '0');
    text.remove_prefix(count);
    return value;
  }
  static bool is_digit(char c) { return c >= '0' && c <= '9'; }
  static std::optional<int64_t> parse_integer(std::string_view text);

  std::array<Field, kKeys.size()> fields_;
  std::array<Key, kKeys.size()> keys_;
  size_t used_ = 0;
};

}  // namespace torchprof
