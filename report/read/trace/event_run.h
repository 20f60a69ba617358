// Parses a run of events on its own, in the quickest way that RapidJSON has: in place, with nothing mended.
#pragma once

#include "report/read/trace/flattener.h"

namespace torchprof {

class EventRunParser {
 public:
  // Nothing unless `text` is a list's items, each with its comma, and has no fault.
  std::optional<PackedRecords> parse(std::string_view text);

 private:
  std::string copy_;  // since parsing in place spoils the text
  Flattener flattener_;
};

}  // namespace torchprof
