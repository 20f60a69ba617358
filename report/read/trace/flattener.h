// A RapidJSON SAX handler that turns a trace into packed records. A record is an object in the top-level
// list, an object under a top-level key, or an object in such a key's list.
#pragma once

#include <rapidjson/reader.h>

#include "collector/base/text.h"
#include "collector/recording/format.h"
#include "report/read/trace/limits.h"
#include "report/read/trace/packed_records.h"

namespace torchprof {

struct TextFaults {
  bool malformed = false;
  bool too_long = false;  // a string was truncated, or a list was dropped

  bool operator==(const TextFaults&) const = default;
};

// The handler aborts parsing only if the JSON nests deeper than kMaxJsonDepth.
class Flattener : public rapidjson::BaseReaderHandler<> {
 public:
  // Resets the handler to parse a list of events as if it were the value of "traceEvents".
  void restart_in_events(bool known_to_be_utf8);

  // NOLINTBEGIN(readability-identifier-naming): RapidJSON's names
  bool Null() { return add_value({}, Type::kLiteral); }
  bool Bool(bool value) { return add_value(value ? "true" : "false", Type::kLiteral); }
  bool RawNumber(const char* text, unsigned length, bool /*copy*/) {
    return length > kMaxTextLength ? Null() : add_value({text, length}, Type::kLiteral);
  }
  bool String(const char* text, unsigned length, bool /*copy*/) {
    if (!known_to_be_utf8_ || length > kMaxTextLength) return add_checked_string({text, length});
    return add_value({text, length}, Type::kString);
  }
  bool Key(const char* text, unsigned length, bool /*copy*/) {
    if (depth_ == 1) begin_section({text, length});
    if (depth_ == member_depth_) key_ = torchprof::Key::look_up({text, length});
    return true;
  }
  bool StartArray();
  bool EndArray(unsigned count);
  bool StartObject();
  bool EndObject(unsigned count);
  // NOLINTEND(readability-identifier-naming)

  [[nodiscard]] bool is_between_events() const { return depth_ == event_list_depth_; }
  [[nodiscard]] uint64_t records_seen() const { return records_seen_; }
  PackedRecords take() { return packer_.take(); }

  bool has_event_list = false;
  TextFaults faults;

 private:
  using Type = Fields::Type;
  using Place = RecordPacker::Place;

  [[gnu::always_inline]] bool add_value(std::string_view text, Type type) {
    if (!key_) return true;
    if (depth_ != member_depth_) return add_to_list(text, depth_ == member_depth_ + 1);
    // Drop flow events: they are up to half of a file, and the report derives its own links.
    if (key_ == torchprof::Key("ph") && depth_ == record_depth_) is_flow_ = text == "s" || text == "f";
    if (!is_flow_) packer_.add(place_, *key_, type, text);
    if (depth_ == 1) packer_.end_record(Place::kMetadataEnd, {});
    return true;
  }
  bool add_checked_string(std::string_view text);
  bool add_to_list(std::string_view text, bool ends_item);
  void begin_section(std::string_view key);
  bool open_list();
  void close_list();

  RecordPacker packer_;
  std::string section_;
  bool in_events_ = false;
  int depth_ = 0;
  int event_list_depth_ = -1;  // -1 outside the event list
  int record_depth_ = 0;       // 0 outside a record
  int member_depth_ = 1;       // depth of the current object's members; deeper values are list items
  Place place_ = Place::kMember;
  std::optional<torchprof::Key> key_;  // the current member's key, if it is in kKeys
  std::string list_;
  bool needs_comma_ = false;
  bool is_flow_ = false;
  bool known_to_be_utf8_ = false;
  uint64_t records_seen_ = 0;
};

}  // namespace torchprof
