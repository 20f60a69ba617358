#include "report/read/trace/packed_records.h"

#include <bit>
#include <utility>

namespace torchprof {

PackedRecords RecordPacker::take() {
  PackedRecords records = bytes_.substr(0, whole_);
  used_ -= whole_;
  std::memmove(bytes_.data(), &bytes_[std::exchange(whole_, 0)], used_);
  return records;
}

void unpack(const PackedRecords& records, const TraceVisitor& visitor) {
  using Place = RecordPacker::Place;
  Fields record;
  Fields args;
  for (size_t at = 0; at < records.size();) {
    uint64_t head = 0;
    std::memcpy(&head, &records[at], sizeof head);
    const std::string_view text(&records[at + sizeof head], head >> 24);
    at += sizeof head + text.size();
    const auto place = static_cast<Place>(head & 0xff);
    if (place == Place::kMember || place == Place::kArgument) {
      const auto key = std::bit_cast<Key>(static_cast<uint8_t>(head >> 16));
      (place == Place::kMember ? record : args).add(key, text, static_cast<Fields::Type>(head >> 8 & 0xff));
      continue;
    }
    place == Place::kEventEnd ? visitor.event(record, args) : visitor.metadata(text, record);
    record.clear();
    args.clear();
  }
}

}  // namespace torchprof
