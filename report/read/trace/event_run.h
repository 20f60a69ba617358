// The fast path of trace parsing: parses consecutive events with in-situ RapidJSON, without JSON repair.
#pragma once

#include "report/read/trace/flattener.h"

namespace torchprof {

class EventRunParser {
 public:
  // Returns nullopt unless `text` is valid list items, each followed by a comma, with no TextFaults.
  std::optional<PackedRecords> parse(std::string_view text);

 private:
  std::string copy_;  // in-situ parsing overwrites its input
  Flattener flattener_;
};

}  // namespace torchprof
