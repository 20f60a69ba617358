// A compact form of a trace's records that is fast to re-read: the text of each member that has a Key.
#pragma once

#include <cstring>
#include <functional>
#include <string>

#include "report/read/trace/fields.h"

namespace torchprof {

struct TraceVisitor {
  std::function<void(const Fields& event, const Fields& args)> event;
  // Receives each object under a top-level key other than traceEvents. For a top-level member that is not an
  // object, `key` is empty and `object` holds only that member.
  std::function<void(std::string_view key, const Fields& object)> metadata;
};

using PackedRecords = std::string;

void unpack(const PackedRecords& records, const TraceVisitor& visitor);

class RecordPacker {
 public:
  enum class Place : uint8_t { kMember, kArgument, kEventEnd, kMetadataEnd };

  // Appends a 64-bit header (size, key, type, place), then the text: for kMetadataEnd, the top-level key.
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
  // Removes and returns the complete records.
  PackedRecords take();

 private:
  std::string bytes_;
  size_t used_ = 0;
  size_t whole_ = 0;
};

}  // namespace torchprof
