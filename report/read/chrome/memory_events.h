// Reads a trace's memory events.
#pragma once

#include "report/profile.h"
#include "report/read/chrome/trace_stream.h"

namespace torchprof {

class MemoryImporter {
 public:
  static bool wants(const Fields& /*event*/) { return false; }
  void add(size_t /*process*/, int64_t /*tid*/, Nanos /*time*/, const Fields& /*event*/,
           const Fields& /*args*/) {}
  void finish(Profile&) {}
};

}  // namespace torchprof
