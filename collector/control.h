// How `torchprof start` and `stop` reach a running job, with no signal and no socket: a small file beside the
// recordings, which every process of the run maps and checks before each operator. Only its owner can write
// it.
#pragma once

#include <optional>
#include <string>

#include "collector/format.h"

namespace torchprof {

struct Order {
  bool record = false;
  // For steps: the first that no rank had begun when the order was given, so that all take the same ones.
  int64_t first_step = 0;
  int64_t step_count = 0;  // 0 for no limit
  Nanos until{};           // CLOCK_MONOTONIC; 0 for no limit
};

struct ControlPage {
  uint64_t changes;  // odd while the order is being written
  Order order;
};

std::string control_path(const std::string& recording_folder);
// Creates the file if need be. Never null: failing that, a page that never changes.
const ControlPage* map_control(const std::string& recording_folder);
// Nothing if there has been no order, or one is half written.
std::optional<Order> read_order(const ControlPage& page);
// Returns 0 or an errno.
int write_order(const std::string& recording_folder, const Order& order);

// The first bytes of a file of ours, read-only and shared. Null on failure.
const void* map_start(const std::string& path, size_t bytes);

}  // namespace torchprof
