// The fake libcupti's state. Like the real library, the fake asks for buffers on the program's threads,
// delivers them from another thread with their records in no order, and holds back a buffer while a kernel in
// it is running.
#pragma once

#include <cupti.h>

#include <cstring>
#include <list>
#include <mutex>
#include <set>
#include <string>
#include <vector>

struct Buffer {
  uint8_t* memory = nullptr;
  size_t size = 0;
  size_t used = 0;
  std::vector<std::vector<uint8_t>> records;
  uint64_t complete_at = 0;
};

struct State {
  std::recursive_mutex mutex;
  std::set<std::string> quirks;
  pid_t owner = 0;
  bool refused = false;
  CUpti_CallbackFunc callback = nullptr;
  void* callback_data = nullptr;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> callbacks;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  bool system_thread_ids = false;
  bool has_clock = false;
  bool capturing = false;
  bool ended = false;  // true after a forced flush
  std::set<CUpti_ActivityKind> enabled;
  std::set<CUpti_ActivityKind> ever_enabled;
  std::set<CUpti_CallbackId> silenced_runtime_calls;
  std::list<Buffer> buffers;
  size_t dropped = 0;
};

State& state();
uint64_t now();
void add_bytes(CUpti_ActivityKind kind, std::vector<uint8_t> bytes, uint64_t complete_at);

template <typename Record>
void add_record(const Record& record, uint64_t complete_at = 0) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(&record);
  add_bytes(record.kind, {bytes, bytes + sizeof record}, complete_at);
}
