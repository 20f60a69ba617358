// Reads a trace's memory events.
#pragma once

#include "report/model/profile.h"
#include "report/read/trace/fields.h"

namespace torchprof {

class MemoryImporter {
 public:
  static bool wants(const Fields& event);
  // `process` is an index into Profile::processes.
  void add(size_t process, int64_t tid, Nanos time, const Fields& event, const Fields& args);
  void finish(Profile& profile);

 private:
  struct ImportedMemory {
    DeviceMemory memory;
    bool lacks_totals = false;
  };
  std::map<std::pair<size_t, Device>, ImportedMemory> devices_;
};

}  // namespace torchprof
