#include "report/read/trace/flattener.h"

namespace torchprof {

void Flattener::restart_in_events(bool known_to_be_utf8) {
  RecordPacker packer = std::move(packer_);  // reuse the buffer
  packer.drop_record();
  packer.take();
  *this = {};
  packer_ = std::move(packer);
  known_to_be_utf8_ = known_to_be_utf8;
  in_events_ = true;
  depth_ = 1;
}

void Flattener::begin_section(std::string_view key) {
  // Truncate the key, which is copied into each record. All keys that torchprof reads are shorter.
  constexpr size_t kMaxSectionLength = 32;
  section_ = key.substr(0, kMaxSectionLength);
  in_events_ = key == "traceEvents";
}

bool Flattener::StartArray() {
  if (record_depth_ != 0) return open_list();
  key_.reset();
  in_events_ |= depth_ == 0;
  if (depth_ <= 1 && in_events_) {
    has_event_list = true;
    event_list_depth_ = depth_ + 1;
  }
  return ++depth_ <= kMaxJsonDepth;
}

bool Flattener::EndArray(unsigned /*count*/) {
  if (is_between_events()) event_list_depth_ = -1;
  --depth_;
  if (record_depth_ != 0) close_list();
  return true;
}

bool Flattener::StartObject() {
  if (depth_ == record_depth_ && depth_ != 0 && key_ == torchprof::Key("args")) {
    place_ = Place::kArgument;
  } else if (record_depth_ != 0) {
    return open_list();
  } else if (depth_ != 0) {
    record_depth_ = depth_ + 1;
  }
  member_depth_ = ++depth_;
  return depth_ <= kMaxJsonDepth;
}

bool Flattener::EndObject(unsigned /*count*/) {
  if (--depth_ >= member_depth_) {
    close_list();
    return true;
  }
  key_.reset();
  if (place_ == Place::kArgument) {
    place_ = Place::kMember;
    member_depth_ = record_depth_;
  } else if (record_depth_ != 0) {
    if (is_flow_ || (!in_events_ && section_.empty())) {
      packer_.drop_record();
    } else {
      in_events_ ? packer_.end_record(Place::kEventEnd, {})
                 : packer_.end_record(Place::kMetadataEnd, section_);
    }
    is_flow_ = false;
    record_depth_ = 0;
    member_depth_ = 1;
    ++records_seen_;
  }
  return true;
}

// An object nested in a record is stored as the list of its values.
bool Flattener::open_list() {
  if (depth_ == member_depth_) {
    list_.clear();
  } else if (key_) {
    add_to_list("[", false);
  }
  needs_comma_ = false;
  return ++depth_ <= kMaxJsonDepth;
}

void Flattener::close_list() {
  if (!key_) return;
  needs_comma_ = false;
  if (depth_ == member_depth_) {
    add_value(list_, Type::kList);
  } else {
    add_to_list("]", depth_ == member_depth_ + 1);
  }
}

bool Flattener::add_to_list(std::string_view text, bool ends_item) {
  if (needs_comma_) list_ += ',';
  list_ += text;
  if (ends_item) list_ += Fields::kItemEnd;
  needs_comma_ = !ends_item;
  if (list_.size() > kMaxListLength) {
    faults.too_long = true;
    key_.reset();
  }
  return true;
}

bool Flattener::add_checked_string(std::string_view text) {
  if (text.size() > kMaxTextLength) {
    faults.too_long |= key_.has_value();
    return add_value(truncated(text, kMaxTextLength), Type::kString);
  }
  faults.malformed |= !is_ascii(text) && valid_utf8(text).size() != text.size();
  return add_value(text, Type::kString);
}

}  // namespace torchprof
