// A trace's records in a form that is small and quick to read again: only the members that have a Key, as
// text, one after another.
#pragma once

#include <cstring>
#include <functional>
#include <string>

#include "report/read/trace/fields.h"

namespace torchprof {

struct TraceVisitor {
  std::function<void(const Fields& event, const Fields& args)> event;
  // An object that is the value of another top-level key, or is in its list. With no key, one member of the
  // top level.
  std::function<void(std::string_view key, const Fields& object)> metadata;
};

using PackedRecords = std::string;

void unpack(const PackedRecords& records, const TraceVisitor& visitor);

class RecordPacker {
 public:
  enum class Place : uint8_t { kMember, kArgument, kEventEnd, kMetadataEnd };

  // A word holds the text's size, the key, the type and the place, and the text follows. That of a
  // kMetadataEnd is the top-level key.
  [[gnu::always_inline]] void add(Place place, Key key, Fields::Type type, std::string_view text) {
    const uint64_t head =
        text.size() << 24 | key.slot() << 16 | static_cast<size_t>(type) << 8 | static_cast<size_t>(place);
    const size_t end = used_ + sizeof head + text.size();
    if (end > bytes_.size()) bytes_.resize(2 * end);
    char* const at = &bytes_[used_];
    used_ = end;
    std::memcpy(at, &head, sizeof head);
    copy_short(text, at + sizeof head);
  }
  void end_record(Place place, std::string_view section) {
    add(place, {}, {}, section);
    whole_ = used_;
  }
  void drop_record() { used_ = whole_; }
  // Those that have ended.
  PackedRecords take();

 private:
  std::string bytes_;
  size_t used_ = 0;
  size_t whole_ = 0;
};

}  // namespace torchprof
