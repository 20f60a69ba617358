#include "shim/spans/process_groups.h"

#include "collector/recording/group_records.h"
#include "shim/torch/inputs.h"

namespace torchprof {
namespace {

constexpr uint32_t kMaxBackends = 1024;

// These are never freed. A new backend may have a destroyed one's address, so the list has the newest first.
struct Backend {
  const void* address;
  const RecordingWriter* recording;  // in a forked child, the parent's records are no longer mapped
  GroupRecord* record;
  Backend* older;
  Backend* unnamed_before;
};
constinit std::atomic<Backend*> newest = nullptr;
[[gnu::tls_model("initial-exec")]] thread_local Backend* unnamed;

}  // namespace

void note_new_backend(const void* backend, int rank, int size, RecordingWriter& recording) {
  static std::atomic<uint32_t> count = 0;
  const uint32_t number = count++;
  if (number > kMaxBackends) return;
  // The entry after the last one has no address, and ends every search.
  const GroupRecord fresh{.head = head_of<GroupRecord>(kGroupTag, number), .rank = rank, .size = size};
  const RecordHead* stored = number < kMaxBackends ? recording.journal().append(fresh) : nullptr;
  auto* record = reinterpret_cast<GroupRecord*>(const_cast<RecordHead*>(stored));
  unnamed = new Backend{number < kMaxBackends ? backend : nullptr, &recording, record, newest, unnamed};
  while (!newest.compare_exchange_weak(unnamed->older, unnamed)) continue;
}

void name_new_backends(const char* name, RecordingWriter& recording) {
  for (; unnamed != nullptr; unnamed = unnamed->unnamed_before) {
    if (unnamed->recording == &recording && unnamed->record != nullptr)
      store_release(unnamed->record->name, recording.names().intern(name, SpanKind::kOperator));
  }
}

void log_group_call(OpenSpan& span, const RecordFunction* with_inputs) {
  static std::atomic<uint32_t> serial = 0;
  RecordingWriter& recording = span.owner->recording();
  const std::string_view name = recording.names().text(span.slot->name);
  const bool is_message = backend_in_use.peer != kNoPeer;
  const void* address =
      name.starts_with("gloo:") && !is_message ? owner_of_this_thread : backend_in_use.backend;
  const Backend* backend = newest;
  while (backend != nullptr && backend->address != nullptr && backend->address != address)
    backend = backend->older;
  // Only some of a group's ranks take part in a batch of sends and receives.
  if (backend == nullptr || backend->recording != &recording || backend->record == nullptr ||
      name.ends_with(":coalesced"))
    return;
  GroupRecord& group = *backend->record;
  const uint64_t number = is_message ? 1 : ++std::atomic_ref(group.entered);
  GroupCall& call = is_message ? group.message : group.latest[number % group.latest.size()];
  const TensorTotal size = with_inputs != nullptr ? total_tensors(*with_inputs) : TensorTotal();
  store_release(call.number, uint64_t{0});
  std::atomic_thread_fence(std::memory_order_release);
  call = {0, span.slot->begin, {}, size.elements, span.slot->name, size.dtype, ++serial, backend_in_use.peer};
  store_release(call.number, number);
  span.copy_of_end = &call.end;
}

}  // namespace torchprof
