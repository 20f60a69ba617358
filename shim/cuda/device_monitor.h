// Reads the state of each GPU that the process uses, once a second, on a thread of its own. As the run ages,
// more readings share one record, so that a week's run takes about a megabyte for each device.
#pragma once

#include <map>
#include <mutex>

#include "collector/recording/recording_writer.h"
#include "shim/cuda/nvml.h"

namespace torchprof {

class DeviceMonitor {
 public:
  explicit DeviceMonitor(RecordingWriter& recording) : recording_(recording) {}

  void run();
  void finish();  // no reading begins afterwards, since the exit may unload NVML

 private:
  struct Watched {
    NvmlDevice device;
    Ticks since{};  // the start of the period that `readings` cover
    uint64_t millijoules = 0;
    std::vector<DeviceStateRecord> readings;
  };

  void find_devices();
  void read(uint32_t ordinal, Watched& watched);
  void store(uint32_t ordinal, Watched& watched);

  RecordingWriter& recording_;
  std::timed_mutex mutex_;
  bool finished_ = false;
  uint64_t rounds_ = 0;
  std::map<uint32_t, Watched> devices_;
};

}  // namespace torchprof
