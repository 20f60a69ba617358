// A progress line on the terminal. Work that finishes within 300 ms shows nothing.
#pragma once

#include <string>

#include "collector/base/clock.h"

namespace torchprof {

class Progress {
 public:
  explicit Progress(bool enabled);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // `total` is 0 if it is not known.
  void begin(std::string task, uint64_t total = 0);
  void advance() {
    if (++done_ % 32768 == 0) show();
  }

 private:
  void show();

  bool on_terminal_;
  bool shown_ = false;
  Nanos next_update_;
  std::string task_;
  uint64_t total_ = 0;
  uint64_t done_ = 0;
};

}  // namespace torchprof
