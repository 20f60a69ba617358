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

#include "tests/fakes/cuda/driver.h"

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
  uint32_t version = OLD_CUPTI ? 18 : 130101;
  std::atomic<bool> touched = false;
  std::atomic<bool> flushing = false;
  bool finalised = false;
  pid_t owner = 0;
  bool allows_several = false;  // another subscriber has chosen that, and only the _v2 functions work
  bool in_v2_call = false;
  bool refused = false;
  CUpti_CallbackFunc callback = nullptr;
  void* callback_data = nullptr;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> callbacks;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  bool system_thread_ids = false;
  bool thread_ids_were_set = false;
  CUpti_TimestampCallbackFunc clock = nullptr;
  bool all_sync_records = true;
  bool was_forced = false;  // the current client has forced a flush
  // What the faults of some versions depend on.
  bool has_launched = false;
  bool has_graph = false;
  bool graph_predates_cupti = false;
  bool has_replayed = false;
  bool enabled_since_graph = false;
  bool kernels_were_enabled_again = false;
  bool graph_kernels_are_lost = false;
  std::set<CUpti_ActivityKind> enabled;
  std::set<CUpti_ActivityKind> ever_enabled;
  std::set<CUpti_CallbackId> silenced_runtime_calls;
  std::list<Buffer> buffers;
  size_t dropped = 0;
};

State& state();
std::unique_lock<std::recursive_mutex> enter();  // for each of CUPTI's functions
bool has_quirk(const char* name);
uint64_t record_time(uint64_t unix_time);  // on the clock of the records
void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
void call_back_driver(CUpti_CallbackId id, CUpti_ApiCallbackSite site, const void* parameters = nullptr);

// The device's side. The first starts a call, and returns its time.
uint64_t begin_call();
uint32_t last_correlation();
void add_call(CUpti_ActivityKind kind, CUpti_CallbackId id, uint32_t correlation, uint64_t start,
              uint64_t end);
// A length of 0 gives zero timestamps, as when the GPU is out of memory.
void queue_kernel(const char* name, uint64_t nanos, uint32_t correlation, uint64_t node, bool recorded);
void add_graph_node(const char* name, uint64_t nanos, int iterations);

void add_bytes(CUpti_ActivityKind kind, std::vector<uint8_t> bytes, uint64_t complete_at);

template <typename Record>
void add_record(const Record& record, uint64_t complete_at = 0) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(&record);
  add_bytes(record.kind, {bytes, bytes + sizeof record}, complete_at);
}
